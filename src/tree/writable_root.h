#pragma once

#include "tree/directory_tree.h"
#include "tree/overlay_tree.h"

namespace ainic {

/// Changes single files of a root file system on disk. Every folder on the way is opened without following links, so
/// nothing outside the root is touched, whatever the root holds or comes to hold.
class WritableRoot {
public:
  /// What is at a path; without an entry, nothing.
  using State = OverlayTree::Change;

  explicit WritableRoot(const fs::path& root);

  const Tree& tree() const { return tree_; }
  State get(const TreePath& path) const;

  /// A file or link takes its place in one step, and is on the disk when this returns. A folder that goes must be
  /// empty.
  void set(const TreePath& path, const State& state) const;

  /// Removes what a `set` of this path left behind if it was killed.
  void tidy_beside(const TreePath& path) const;

  /// Keeps out dpkg, apt and others like us for as long as the result lives. Throws when one of them is at work.
  std::vector<Fd> lock() const;

private:
  /// Invalid when a component is missing or is no folder.
  Fd open_folder(const TreePath& folder) const;
  void check(int status, const TreePath& path) const;
  void set_attributes(const Fd& folder, const char* name, const Entry& entry, const TreePath& path) const;

  DirectoryTree tree_;
};

}  // namespace ainic
