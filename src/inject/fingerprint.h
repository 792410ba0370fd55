#pragma once

#include "inject/injection.h"

namespace ainic {

/// What the mounts of an image rest on. A rebuild that leaves these alone needs no new injection.
struct Fingerprint {
  TreePath configuration;       ///< libibverbs' folder, of which the names count.
  std::vector<TreePath> files;  ///< libibverbs and the copies of libionic, of which the bytes count.
  std::string sha256;           ///< Of a line for each name, then the files.

  explicit Fingerprint(const Injection& injection);
  std::string brief() const { return sha256.substr(0, 12); }
};

}  // namespace ainic
