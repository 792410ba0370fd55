#pragma once

#include "bundle/catalogue.h"
#include "bundle/repository.h"
#include "report/finding.h"

namespace ainic {

struct Listing {
  Catalogue catalogue;  ///< What the repository has, with what the shipped catalogue adds about those bundles.
  Findings findings;
};

/// Asks for the list of names every time, and for a bundle's packages unless the cache has them from the last day and
/// the name has a build number. When the repository is out of reach, answers from the cache and says so.
Listing list_bundles(const Repository& repository, bool refresh = false);

}  // namespace ainic
