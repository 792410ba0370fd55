#pragma once

#include "tree/writable_root.h"

namespace ainic {

/// Makes a plan's changes in a root, all or none. What each path held before goes into a journal in the root first.
/// After a failure the changes are taken back at once, and after a kill by `undo_unfinished_swap`.
void apply_changes(const WritableRoot& root, const OverlayTree& changes);

/// Takes back the steps of a swap that was killed, and says whether there was one. A file that something else has
/// changed since is left as it is.
bool undo_unfinished_swap(const WritableRoot& root);

}  // namespace ainic
