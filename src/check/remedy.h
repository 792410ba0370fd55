#pragma once

#include <string>

#include "host/facts.h"
#include "image/open.h"
#include "inspect/image_facts.h"

namespace ainic {

/// The command that puts the host's bundle into this image, ready to paste. `arguments` name the host and repository.
std::string remedy_for(const OpenedImage& image, Strings arguments);

/// The same, but with the host's own provider where no bundle is likely to load in the image, and for the NICs of
/// one ABI where the host has several.
std::string remedy_for(const OpenedImage& image, const ImageFacts& facts, const HostFacts& host,
                       const Strings& arguments);

}  // namespace ainic
