#pragma once

#include <map>
#include <string>

#include "tree/overlay_tree.h"

namespace ainic {

/// A POSIX shell script, and the files that it expects beside itself.
struct FinishingScript {
  std::string text;
  std::map<std::string, std::string> files;
};

/// What makes `wanted` out of `installed`, both changes to `base`, apart from dpkg's status, apt's marks and the
/// loader's cache, which have programs of their own. Of the image's files it holds only lines that are new: others may
/// be secret.
FinishingScript finishing_script(const Tree& base, const OverlayTree& installed, const OverlayTree& wanted);

}  // namespace ainic
