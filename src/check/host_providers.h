#pragma once

#include "inspect/provider.h"

namespace ainic {

/// The libionic files of a host: those that its libibverbs opens, then those that lie where packages put them.
/// Whether they load on the host is left open, since they are wanted for somewhere else.
std::vector<Provider> providers_of_host(const Tree& host);

}  // namespace ainic
