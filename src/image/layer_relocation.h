#pragma once

#include "image/layer_index.h"
#include "tree/tree.h"

namespace ainic {

/// A layer with an entry lib/x and none for lib writes through a link that is there, to usr/lib/x. The result is the
/// index with every such entry under its real path; for nearly every layer that is the same index.
std::shared_ptr<const LayerIndex> relocate_through_links(std::shared_ptr<const LayerIndex> index, const Tree& below);

}  // namespace ainic
