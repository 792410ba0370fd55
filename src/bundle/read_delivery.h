#pragma once

#include "bundle/delivery.h"

namespace ainic {

/// Streams through nested archives, which it knows by content, and writes nothing. Throws unless it finds a libionic1.
Delivery read_delivery(const Strings& paths);

}  // namespace ainic
