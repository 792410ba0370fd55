#pragma once

#include "base/file.h"

namespace ainic {

/// The running ainic, to be found on other nodes or sent to them.
struct NodeProgram {
  NodeProgram();

  /// Writes `preamble`, then a tar archive of "ainic" and, in "lib", the libraries that it has loaded beyond libc.
  void write_archive(const fs::path& file, std::string_view preamble) const;

  fs::path path;
  std::string sha256;
};

}  // namespace ainic
