#pragma once

#include <utility>
#include <vector>

#include "base/file.h"

namespace ainic {

inline constexpr const char* running_program = "/proc/self/exe";

/// What another system needs to run this program, by name there and path here: "ainic" and, in "lib", the libraries
/// that it has loaded beyond libc.
std::vector<std::pair<std::string, fs::path>> own_program_files();

}  // namespace ainic
