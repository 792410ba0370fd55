#pragma once

#include "bundle/catalogue.h"
#include "check/live.h"
#include "host/facts.h"
#include "image/open.h"
#include "inspect/image_facts.h"
#include "report/report.h"

namespace ainic {

ImageFacts facts_of(const OpenedImage& image);

/// Every offline rule: those of the host, of the image and of the pair.
Findings judge_all(const ImageFacts& image, const HostFacts& host, const Catalogue& catalogue,
                   const std::string& remedy);

struct CheckRequest {
  std::string image;  ///< Empty for the system that we run in.
  OpenOptions open;
  Strings remedy_arguments;  ///< The options that a suggested swap has to repeat.
  LiveOptions live;
};

/// With no image and this machine as the host, it also probes the AINICs, in child processes.
Report check(const CheckRequest& request, const HostFacts& host);

}  // namespace ainic
