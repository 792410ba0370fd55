#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace ainic::squashfs {

/// Decodes one LZO1X block and returns its size. Empty when the block is corrupt or does not fit.
/// What `output` holds past that size is unspecified.
std::optional<std::size_t> decode_lzo(std::string_view input, std::span<char> output);

}  // namespace ainic::squashfs
