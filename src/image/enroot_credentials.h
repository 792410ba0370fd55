#pragma once

#include "base/file.h"
#include "image/credentials.h"

namespace ainic {

/// From the netrc lines of Enroot's .credentials file. A password may be a $VARIABLE; a $(command) is never run.
std::optional<Credentials> find_enroot_credentials(const Reference& reference, const fs::path& file);

}  // namespace ainic
