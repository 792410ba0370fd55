#include "log/anchor_buckets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace ainic {
namespace {

/// Roughly how often a log has each byte, with 1 for a rare one.
constexpr auto byte_frequencies = [] {
  std::array<std::uint8_t, 128> frequencies{};
  for (int c = '!'; c <= '~'; ++c) frequencies[c] = c >= 'a' && c <= 'z' ? 2 : 1;
  for (const char c : std::string_view("3456789.-_/,[]fghbCNLIFOE")) frequencies[c] = 5;
  for (const char c : std::string_view("lcdmpu:12")) frequencies[c] = 10;
  for (const char c : std::string_view("eatoinsr0")) frequencies[c] = 24;
  frequencies[' '] = 64;
  return frequencies;
}();

using AnchorBucket = std::vector<std::string_view>;

/// Any mix of its members' bytes passes for a member of a bucket. This is in proportion to how often that happens.
std::uint64_t false_alarms(const AnchorBucket& bucket, ByteTest test) {
  std::uint64_t alarms = bucket.empty() ? 0 : 1;
  for (std::size_t place = 0; alarms != 0 && place < bucket[0].size(); ++place) {
    std::array<unsigned, 8> lows_by_high{};
    unsigned all_lows = 0;
    for (const auto anchor : bucket) all_lows |= lows_by_high.at(anchor[place] >> 4) |= 1U << (anchor[place] & 15);
    std::uint64_t frequency = 0;
    for (std::size_t high = 0; high < lows_by_high.size(); ++high) {
      unsigned lows = test == ByteTest::by_halves && lows_by_high[high] != 0 ? all_lows : lows_by_high[high];
      for (; lows != 0; lows &= lows - 1) frequency += byte_frequencies[16 * high + std::countr_zero(lows)];
    }
    alarms *= frequency;
  }
  return alarms;
}

}  // namespace

std::vector<std::size_t> deal_into_buckets(std::span<const std::string_view> anchors, std::size_t bucket_count,
                                           ByteTest test) {
  std::vector<AnchorBucket> buckets(bucket_count);
  std::vector<std::uint64_t> alarms(bucket_count), added(bucket_count);
  std::vector<std::size_t> dealt(anchors.size());
  // Each anchor goes where it adds least. Later rounds move those that were dealt before the buckets took shape.
  constexpr int rounds = 5;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < anchors.size(); ++index) {
      std::size_t& chosen = dealt[index];
      std::erase(buckets[chosen], anchors[index]);
      alarms[chosen] = false_alarms(buckets[chosen], test);
      for (std::size_t other = 0; other < bucket_count; ++other) {
        buckets[other].push_back(anchors[index]);
        added[other] = false_alarms(buckets[other], test) - alarms[other];
        buckets[other].pop_back();
      }
      chosen = std::ranges::min_element(added) - added.begin();
      buckets[chosen].push_back(anchors[index]);
      alarms[chosen] += added[chosen];
    }
  }
  return dealt;
}

}  // namespace ainic
