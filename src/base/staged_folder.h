#pragma once

#include "base/file.h"
#include "base/text.h"

namespace ainic {

/// Files for a folder, which may exist already. Until `commit` they are out of sight, and leave nothing behind.
class StagedFolder {
public:
  explicit StagedFolder(const fs::path& destination);

  /// Makes the folders that are missing. From any thread.
  void write(const fs::path& relative, std::string_view bytes) const;

  /// A new folder appears whole. In one that exists, these files and folders replace their namesakes, in this order.
  void commit(const Strings& parts) const;

private:
  fs::path staged() const { return scratch_.path() / "new"; }

  fs::path destination_;
  TemporaryDirectory scratch_;
};

}  // namespace ainic
