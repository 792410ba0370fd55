#pragma once

#include <functional>
#include <string_view>

namespace ainic {

struct Report;

/// A refusal is an answer like any other, so a program that asked for JSON gets it as JSON.
Report report_or_refusal(const std::function<Report()>& action);

/// To standard output. Returns the exit status.
int print_report(const Report& report, bool json);

/// To standard output. Throws when that fails, so that a full disk is never a silent success.
void print(std::string_view text);

}  // namespace ainic
