#pragma once

#include <map>

#include "tree/tree.h"

namespace ainic {

/// Changes, held in memory, on top of another tree or of nothing. Reading it shows the result.
class OverlayTree : public Tree {
public:
  struct Change {
    std::optional<Entry> entry;  ///< Empty for a removal.
    std::string content;
  };

  /// The base must outlive this.
  explicit OverlayTree(const Tree* base = nullptr) : base_(base) {}

  std::optional<Entry> find(const TreePath& path) const override;
  std::vector<Entry> list(const TreePath& directory) const override;
  SourcePtr open(const TreePath& file) const override;
  std::optional<std::vector<TreePath>> fabric_libraries() const override;
  std::optional<std::string> stored_outline(const TreePath& file) const override;

  /// These follow the links among a path's folders, make the folders that are missing, and replace what is there.
  /// A folder that is put over a folder keeps what it holds.
  void put(const TreePath& path, Entry entry, std::string content = {});
  /// Keeps the mode and owner of a file that is there.
  void put_file(const TreePath& path, std::string content);
  void put_symlink(const TreePath& path, std::string target);

  /// Removes the name, not what a link leads to; of a folder, all that it holds. Does nothing when it is absent.
  void remove(const TreePath& path);

  /// By link-free path, each folder before what it holds.
  const std::map<TreePath, Change>& changes() const { return changes_; }

private:
  void remove_located(const TreePath& path);

  const Tree* base_;
  std::map<TreePath, Change> changes_;
};

}  // namespace ainic
