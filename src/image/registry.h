#pragma once

#include "image/image.h"

namespace ainic {

Image open_registry_image(const Reference& reference, const std::string& platform);

/// Sends only what the repository lacks, and mounts what another repository of the registry has.
std::unique_ptr<Destination> registry_destination(const Reference& reference);

}  // namespace ainic
