#pragma once

#include <vector>

#include "package/deb.h"
#include "package/dpkg_database.h"

namespace ainic {

/// Refuses unless dpkg would install these packages, with no effect that we cannot reproduce. Returns the bundle's
/// other packages that have to go, as apt would remove them: those that need the old libionic.
Strings check_preconditions(const Tree& tree, const std::vector<Deb>& packages);

/// Refuses unless the scripts that dpkg runs as an installed package goes are ones that we know.
void require_known_removal(const Tree& tree, const Stanza& installed);

/// Refuses when the packages' relations, or those of the installed ones, would be broken; returns as above.
Strings check_relations(const DpkgDatabase& dpkg, const std::vector<Deb>& packages);

}  // namespace ainic
