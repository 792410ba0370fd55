#pragma once

#include "image/image_tree.h"

namespace ainic {

/// Puts the image's layers from `first` up on the tree. Those that are not in the cache are read in parallel.
void push_layers(ImageTree& tree, const Image& image, std::size_t first = 0);

/// Reads from the top down, and stops at the first layer that has dpkg's status file. Returns how many it left unread.
std::size_t push_top_layers(ImageTree& tree, const Image& image);

}  // namespace ainic
