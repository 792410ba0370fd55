#pragma once

#include "image/image.h"

namespace ainic {

/// With no tag, the layout has to hold just one.
Image open_layout(const fs::path& directory, const std::string& tag, const std::string& platform);

/// The layout is made if it is absent. Its other tags are kept.
std::unique_ptr<Destination> layout_destination(const fs::path& directory, const std::string& tag);

}  // namespace ainic
