#pragma once

#include <string>

#include "image/image.h"
#include "swap/build_context.h"

namespace ainic {

/// buildah, podman or docker, whichever is first found on PATH, unless one is named. Throws when there is none.
std::string find_builder(const std::string& named);

/// Has the builder build the context on this very image, which runs code from the image and from the packages.
/// Returns the tar archive of the layer that it made. The builder's own output goes to standard error.
std::string build_layer(const std::string& builder, const Image& base, const BuildContext& context);

}  // namespace ainic
