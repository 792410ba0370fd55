#pragma once

#include <string>

#include "check/check.h"

namespace ainic {

struct HandoverRequest {
  CheckRequest check;  ///< With no image, the host and the logs alone are reported.
  Strings logs;
  std::string file = "ainic-report.txt";
  std::string version;  ///< ainic's own.
};

/// Writes the one file that a cluster's operators need to see, without secrets, and answers with all of its findings.
Report write_handover(const HandoverRequest& request, const HostFacts& host);

}  // namespace ainic
