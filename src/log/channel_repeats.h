#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ainic {

/// Most of a large job's start-up is channel lines, thousands from each process, of which a handful are news.
/// This tells the repeats by their bytes alone, several times faster than they can be parsed.
class ChannelRepeats {
public:
  /// Whether a line came before with the same prefixes, host and process before `at`, and the same route after
  /// `route`. False where the line is at all unusual, or the earlier one has been forgotten.
  bool is_repeat(std::string_view text, std::size_t at, std::size_t route);

private:
  static constexpr std::size_t longest_route = 32, slot_count = 1 << 15;

  std::vector<std::uint64_t> seen_;
  std::size_t calls_ = 0;
};

}  // namespace ainic
