#pragma once

#include <string>

#include "base/file.h"

namespace ainic {

/// The bytes of an open log, as fast as its file system gives them. A file ends where it ended when this was called,
/// however fast it grows; one that is truncated meanwhile throws.
SourcePtr stored_log(Fd fd, const std::string& name);

}  // namespace ainic
