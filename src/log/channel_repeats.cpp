#include "log/channel_repeats.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "log/line_shape.h"

namespace ainic {
namespace {

constexpr std::size_t stride = 64, longest_start = 4 * stride;

using Bytes = signed char __attribute__((vector_size(16)));

/// A bit for each byte that passes. memchr and memrchr step by alignment, which makes their branches a coin's toss.
template <std::size_t count, typename Test>
[[gnu::always_inline]] inline std::uint64_t bytes_where(const char* first, const Test& test) {
  std::uint64_t found = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; at += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, first + at, sizeof bytes);
    const auto passed = test(bytes);
#if defined(__SSE2__)
    found |= static_cast<std::uint64_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(passed))) << at;
#else
    for (std::size_t i = 0; i < sizeof bytes; ++i) found |= std::uint64_t{passed[i] != 0} << (at + i);
#endif
  }
  return found;
}

/// Among the `longest_start` bytes before `end`.
template <signed char wanted>
const char* last_before(const char* end) {
  for (std::size_t back = stride; back <= longest_start; back += stride) {
    const std::uint64_t found = bytes_where<stride>(end - back, [](Bytes bytes) { return bytes == wanted; });
    if (found != 0) return end - back + stride - 1 - std::countl_zero(found);
  }
  return nullptr;
}

/// For a few dozen bytes, at a fraction of the cost of std::hash. Fewer than 16 are hashed with what stands before
/// them.
[[gnu::always_inline]] inline std::uint64_t short_hash(const char* first, const char* last, std::uint64_t hash) {
  const auto add = [&](const char* sixteen) {
    std::uint64_t words[2];
    std::memcpy(words, sixteen, sizeof words);
    const __uint128_t product = __uint128_t{words[0] ^ hash} * (words[1] ^ 0x9E3779B97F4A7C15);
    hash = static_cast<std::uint64_t>(product ^ product >> 64);
  };
  hash += last - first;
  for (; last - first > 16; first += 16) add(first);
  add(last - 16);
  return hash;
}

}  // namespace

bool ChannelRepeats::is_repeat(std::string_view text, std::size_t at, std::size_t route) {
  constexpr std::size_t worth_a_table = 1000;
  if (seen_.empty()) {
    if (++calls_ < worth_a_table) return false;
    seen_.resize(slot_count);
  }
  if (at < longest_start + 16 || route + longest_route > text.size()) return false;
  const char* newline = last_before<'\n'>(&text[at]);
  if (newline == nullptr) return false;
  const std::string_view start(newline + 1, &text[at]);

  // WRITER:TID [GPU] NCCL INFO Channel ... The thread changes with each communicator.
  constexpr std::string_view header_end = "] NCCL";
  const char* letter = last_before<'L'>(&text[at]);
  if (letter == nullptr || letter - start.data() < 16) return false;
  const char* end = letter + 1 - header_end.size();
  if (std::memcmp(end, header_end.data(), header_end.size()) != 0 || end[-2] != '[') return false;
  for (end -= 4; is_digit(*end);) --end;
  if (*end != ':') return false;

  const std::uint64_t gaps = bytes_where<longest_route>(&text[route], [](Bytes bytes) { return bytes <= ' '; });
  if (gaps == 0) return false;

  const std::uint64_t writer = short_hash(start.data(), end, 0xA0761D6478BD642F);
  const std::uint64_t hash = short_hash(&text[at], &text[route + std::countr_zero(gaps)], writer);
  return std::exchange(seen_[hash % slot_count], hash) == hash;
}

}  // namespace ainic
