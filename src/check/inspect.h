#pragma once

#include "image/open.h"
#include "report/report.h"

namespace ainic {

/// Tells, and does not judge: what `check` would call an error is a warning here.
Report inspect(const std::string& image, const OpenOptions& options);

}  // namespace ainic
