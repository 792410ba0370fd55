#pragma once

#include <string>

#include "host/facts.h"
#include "image/open.h"
#include "report/report.h"

namespace ainic {

struct SwapRequest {
  std::string image, destination;
  std::string bundle;  ///< Empty to have one chosen for the host.
  std::string repository, keyring;
  OpenOptions open;
  bool overwrite = false;  ///< The destination may be the image's own tag.
};

/// `host` has to have AINICs unless a bundle is named. One that the user named has to fit that bundle.
Report swap_bundle(const SwapRequest& request, const HostFacts& host);

}  // namespace ainic
