#pragma once

#include <string_view>

#include "base/source.h"

namespace ainic {

enum class Compression { none, gzip, zstd, xz, bzip2 };

/// By magic bytes, of which six are enough: names and media types are often wrong.
Compression compression_of(std::string_view head);

/// The stream as it was before it was compressed, or the stream itself when it was not. Reads every member or frame,
/// and throws when the data is corrupt or cut short.
SourcePtr decompress(SourcePtr input);

/// With one encoder, level and header, so that the same bytes always get the same digest.
std::string gzip(std::string_view bytes);

}  // namespace ainic
