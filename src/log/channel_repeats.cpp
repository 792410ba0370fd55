#include "log/channel_repeats.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "log/line_shape.h"

namespace ainic {
namespace {

/// For a few dozen bytes, at a quarter of the cost of std::hash. Reads up to seven bytes past `last`.
std::uint64_t short_hash(const char* first, const char* last, std::uint64_t hash) {
  for (; first < last; first += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, first, sizeof word);
    if (last - first < 8) word <<= 8 * (8 - (last - first));
    const __uint128_t product = __uint128_t{hash ^ word} * 0x9E3779B97F4A7C15;
    hash = static_cast<std::uint64_t>(product ^ product >> 64);
  }
  return hash;
}

}  // namespace

bool ChannelRepeats::is_repeat(std::string_view text, std::size_t at, std::size_t route) {
  constexpr std::size_t worth_a_table = 1000, longest_start = 256;
  if (seen_.empty()) {
    if (++calls_ < worth_a_table) return false;
    seen_.resize(slot_count);
  }
  if (at < longest_start || route + longest_route + 8 > text.size()) return false;
  const auto* newline = static_cast<const char*>(::memrchr(&text[at - longest_start], '\n', longest_start));
  if (newline == nullptr) return false;
  const std::string_view start(newline + 1, &text[at]);

  // WRITER:TID [GPU] NCCL INFO Channel ... The thread changes with each communicator.
  constexpr std::string_view header_end = "] NCCL";
  const auto* letter = static_cast<const char*>(::memrchr(start.data(), 'L', start.size()));
  if (letter == nullptr || letter - start.data() < 16) return false;
  const char* end = letter + 1 - header_end.size();
  if (std::memcmp(end, header_end.data(), header_end.size()) != 0 || end[-2] != '[') return false;
  for (end -= 4; is_digit(*end);) --end;
  if (*end != ':') return false;

  const char *first = &text[route], *last = first;
  while (last<first + longest_route&& * last> ' ') ++last;
  if (last == first + longest_route) return false;

  const std::uint64_t hash = short_hash(first, last, short_hash(start.data(), end, 1));
  return std::exchange(seen_[hash % slot_count], hash) == hash;
}

}  // namespace ainic
