#pragma once

#include "bundle/catalogue.h"
#include "host/facts.h"
#include "inspect/image_facts.h"
#include "report/finding.h"

namespace ainic {

/// What is wrong between an image and a host's selected AINICs, beyond what is wrong with either alone.
Findings judge_pair(const ImageFacts& image, const HostFacts& host, const Catalogue& catalogue,
                    const std::string& remedy);

/// Whether libibverbs would give each of the host's selected AINICs to one of these providers.
Findings judge_fit(const std::vector<Provider>& providers, const HostFacts& host, const std::string& remedy);

}  // namespace ainic
