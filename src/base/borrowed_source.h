#pragma once

#include <functional>

#include "base/source.h"

namespace ainic {

/// For a function that wants to own its input. `input` must outlive the result.
SourcePtr borrowed(Source& input);
/// The same, but `watcher` sees every piece, so none is skipped.
SourcePtr borrowed(Source& input, std::function<void(std::string_view)> watcher);

}  // namespace ainic
