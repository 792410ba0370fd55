#pragma once

#include <functional>

#include "report/report.h"

namespace ainic {

/// A refusal is an answer like any other, so a program that asked for JSON gets it as JSON.
Report report_or_refusal(const std::function<Report()>& action);

/// To standard output. Returns the exit status.
int print_report(const Report& report, bool json);

}  // namespace ainic
