#pragma once

#include "bundle/delivery.h"
#include "swap/provider_trial.h"

namespace ainic {

/// The delivered packages that are meant for this distribution and architecture. Throws rather than guess between two.
/// `repository` only helps to tell whether their version is published.
Payload packages_from_files(const Delivery& delivery, const std::string& codename, const DpkgDatabase& image,
                            const std::string& repository);

/// The provider's file alone, from the first delivered build that loads in the image.
Payload provider_from_files(const Delivery& delivery, const ProviderTrial& trial, const std::string& repository);

}  // namespace ainic
