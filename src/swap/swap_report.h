#pragma once

#include <string>
#include <vector>

#include "host/facts.h"
#include "report/report.h"
#include "swap/payload.h"

namespace ainic {

/// What every kind of output has to tell.
struct SwapOutcome {
  std::string done;  ///< The headline's start, such as "wrote DEST".
  const ImageFacts &before, &after;
  const Payload& payload;
  Findings findings;          ///< The plan's.
  std::vector<Strings> rows;  ///< The output's own, shown below the packages.
  Json data = Json::object();
};

/// An image may well be meant for other hosts than this machine, but not for others than the one named: that is
/// refused.
Findings judge_against_host(const ImageFacts& result, const HostFacts& host);

/// Includes that judgement, so it is called before anything is written.
Report swap_report(SwapOutcome outcome, const HostFacts& host);

}  // namespace ainic
