#pragma once

#include <string>
#include <vector>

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

/// Refuses a result that does not fit a host that the user named, so it is called before anything is written.
Report swap_report(SwapOutcome outcome, const HostFacts& host);

}  // namespace ainic
