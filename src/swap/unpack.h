#pragma once

#include "package/deb.h"
#include "tree/overlay_tree.h"

namespace ainic {

/// Leaves the files and the records that "dpkg --install" would, over any older version. Two things differ, so that a
/// damaged install is mended: a provider's .driver file is always the package's, and a file of libionic is taken over
/// from any other package, as with --force-overwrite.
void install_package(OverlayTree& tree, const Deb& deb);

/// As "dpkg --purge".
void purge_package(OverlayTree& tree, const std::string& name);

/// Takes a link-free path off the list of any package that has it.
void disown(OverlayTree& tree, const TreePath& place);

}  // namespace ainic
