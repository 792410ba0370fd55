#pragma once

#include <string>

#include "host/facts.h"
#include "image/open.h"
#include "report/report.h"
#include "swap/payload_source.h"

namespace ainic {

struct SwapRequest {
  std::string image, destination;
  PayloadRequest payload;
  OpenOptions open;
  bool overwrite = false;  ///< The destination may be the image's own tag.
};

/// `host` has to have AINICs unless a bundle is named. One that the user named has to fit that bundle.
Report swap_bundle(const SwapRequest& request, const HostFacts& host);

// One for each kind of output.

Report swap_as_layer(const SwapRequest& request, const HostFacts& host);

}  // namespace ainic
