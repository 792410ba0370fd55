#pragma once

#include "bundle/repository.h"
#include "host/facts.h"
#include "swap/provider_trial.h"

namespace ainic {

/// Bundles in a repository, for one image.
struct BundleShelf {
  const Repository& repository;
  std::string keyring;  ///< A file; empty for the vendor's key.
  std::string codename;
  const DpkgDatabase& image;
  /// Set where the provider's file alone is wanted. Any distribution's build then serves, if it loads.
  const ProviderTrial* trial = nullptr;

  Payload take(const std::string& bundle) const;

  /// The bundle that the host's evidence points to; failing that, the nearest whose provider accepts its NICs.
  Payload choose_for(const HostFacts& host) const;
};

}  // namespace ainic
