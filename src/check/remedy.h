#pragma once

#include <string>

#include "image/open.h"

namespace ainic {

/// The command that puts the host's bundle into this image, ready to paste. `arguments` name the host and repository.
std::string remedy_for(const OpenedImage& image, const Strings& arguments);

}  // namespace ainic
