#pragma once

#include "host/facts.h"
#include "report/report.h"

namespace ainic {

struct BundlesRequest {
  std::string bundle;  ///< Empty for all.
  std::string repository, codename;
  bool refresh = false;
};

/// The repository's bundles, with the host's marked.
Report show_bundles(const BundlesRequest& request, const HostFacts& host);

}  // namespace ainic
