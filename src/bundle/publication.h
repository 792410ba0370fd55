#pragma once

#include <optional>
#include <string>

#include "bundle/delivery.h"
#include "report/finding.h"

namespace ainic {

/// What is known of a delivered libionic1 from the bundles that are published.
struct Publication {
  std::optional<std::string> bundle;  ///< As its tarball is named, or else a published one with that version.
  Findings findings;
};

/// Files are what a cluster without internet has, so the vendor's repository is never asked: the catalogue speaks for
/// it. Any other repository is asked about a dated version that the catalogue lacks.
Publication look_up_publication(const DeliveredPackage& libionic, const std::string& repository);

}  // namespace ainic
