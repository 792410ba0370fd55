#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ainic::squashfs {

struct Compressor {
  std::string_view name;
  /// Returns the size of the decoded block. Empty when the block is corrupt or does not fit.
  std::optional<std::size_t> (*decode)(std::string_view input, std::span<char> output);
};

/// By its number in the superblock. Throws for one that squashfs 4.0 does not have.
Compressor find_compressor(std::uint16_t id);

}  // namespace ainic::squashfs
