#pragma once

#include <memory>
#include <string_view>

#include "base/file.h"
#include "tree/tree.h"

namespace ainic {

/// By a file's first 42 bytes.
bool is_sif(std::string_view head);

/// The root file system of an Apptainer or Singularity image. Throws, naming what the file holds, unless that is one
/// plain squashfs with no overlay.
std::unique_ptr<Tree> open_sif(const fs::path& file);

}  // namespace ainic
