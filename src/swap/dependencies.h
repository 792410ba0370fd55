#pragma once

#include <vector>

#include "package/deb.h"
#include "package/dpkg_database.h"

namespace ainic {

/// Refuses when the packages' relations, or those of the installed ones, would be broken. Returns the bundle's other
/// packages that have to go, as apt would remove them: those that need the old libionic.
Strings check_relations(const DpkgDatabase& dpkg, const std::vector<Deb>& packages);

}  // namespace ainic
