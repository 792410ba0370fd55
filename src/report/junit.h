#pragma once

#include <string>

#include "report/report.h"

namespace ainic {

/// One test case for the verdict, and one for each finding. What is unknown is an error, since CI systems show a
/// skipped case as a success.
std::string render_junit(const Report& report, const std::string& command);

}  // namespace ainic
