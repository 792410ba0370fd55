#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace ainic {

/// Finds a few dozen four-byte ASCII words in one pass, and counts lines on the way.
///
/// The words are dealt into eight buckets. For each of the four positions a table maps a byte to the buckets that
/// have it there, so four vector look-ups rule out 64 places at a time. What is left is compared exactly.
class AnchorSearch {
public:
  static constexpr std::size_t width = 4;

  enum class Kernel { portable, avx2, avx512 };

  struct Hit {
    std::uint32_t offset, newlines_before, anchor;
    bool operator==(const Hit&) const = default;
  };

  struct Tables {
    std::array<std::array<std::uint8_t, 256>, width> by_byte{};
    std::array<std::array<std::uint8_t, 16>, width> by_low_half{}, by_high_half{};
  };

  /// Those that this processor runs, slowest first.
  static std::vector<Kernel> kernels();

  explicit AnchorSearch(std::span<const std::string_view> anchors, Kernel kernel = kernels().back());

  /// Replaces `hits` with those of `text`, in order, and returns its number of newlines. `text` is under 4 GB.
  std::uint32_t find(std::string_view text, std::vector<Hit>& hits) const;

private:
  struct Slot {
    std::uint32_t word = 0, anchor = 0;
  };

  std::size_t slot_of(std::uint32_t word) const;

  Kernel kernel_;
  Tables tables_;
  std::array<Slot, 1024> slots_{};
};

}  // namespace ainic
