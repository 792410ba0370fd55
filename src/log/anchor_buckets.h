#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace ainic {

/// How a sieve tests a byte. Looking up its halves apart also lets through every mix of its members' halves.
enum class ByteTest { whole, by_halves };

/// A bucket for each anchor, such that little else in a log passes for a member of one. Anchors are ASCII, and of one
/// length.
std::vector<std::size_t> deal_into_buckets(std::span<const std::string_view> anchors, std::size_t bucket_count,
                                           ByteTest test);

}  // namespace ainic
