#pragma once

#include <nlohmann/json_fwd.hpp>

namespace ainic {

/// Keeps keys in the order written, so that an edited image config differs only where it was edited.
using Json = nlohmann::ordered_json;

}  // namespace ainic
