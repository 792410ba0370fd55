#include "log/anchor_search.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>

#include "log/anchor_buckets.h"

namespace ainic {
namespace {

constexpr std::size_t chunk_size = 64, chunks_at_once = 256, bucket_count = 8;
/// The processor does not look past the end of a page by itself.
[[maybe_unused]] constexpr std::size_t prefetch_distance = 4096;

/// The chunks in which an anchor may start. A bit stands for a byte.
struct Suspects {
  struct Chunk {
    std::uint64_t starts, newlines;
    std::uint32_t offset, newlines_before;
  };

  std::array<Chunk, chunks_at_once> chunks;
  std::size_t count;
  std::uint32_t newlines;
};

/// Fills Suspects without a branch, and with its counts in registers.
class SuspectWriter {
public:
  explicit SuspectWriter(Suspects& suspects) : suspects_(suspects) {}
  ~SuspectWriter() {
    suspects_.count = count_;
    suspects_.newlines = newlines_;
  }

  [[gnu::always_inline]] void add(std::uint32_t offset, std::uint64_t starts, std::uint64_t newlines) {
    suspects_.chunks[count_] = {starts, newlines, offset, newlines_};
    count_ += starts != 0;
    newlines_ += __builtin_popcountll(newlines);
  }

private:
  Suspects& suspects_;
  std::size_t count_ = 0;
  std::uint32_t newlines_ = 0;
};

// A sieve takes whole chunks, and may read one more.

void sieve_portable(const AnchorSearch::Tables& tables, const char* text, std::size_t size, Suspects& suspects) {
  SuspectWriter writer(suspects);
  for (std::uint32_t offset = 0; offset < size; offset += chunk_size) {
    std::uint64_t starts = 0, newlines = 0;
    for (std::size_t i = 0; i < chunk_size; ++i) {
      const auto* at = reinterpret_cast<const std::uint8_t*>(text + offset + i);
      const auto& table = tables.by_byte;
      starts |= std::uint64_t{(table[0][at[0]] & table[1][at[1]] & table[2][at[2]] & table[3][at[3]]) != 0} << i;
      newlines |= std::uint64_t{at[0] == '\n'} << i;
    }
    writer.add(offset, starts, newlines);
  }
}

#if defined(__x86_64__)

[[gnu::target("avx2,popcnt")]] void sieve_avx2(const AnchorSearch::Tables& tables, const char* text, std::size_t size,
                                               Suspects& suspects) {
  __m256i low[AnchorSearch::width], high[AnchorSearch::width];
  for (std::size_t i = 0; i < AnchorSearch::width; ++i) {
    low[i] = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&tables.by_low_half[i])));
    high[i] = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&tables.by_high_half[i])));
  }
  SuspectWriter writer(suspects);
  for (std::uint32_t offset = 0; offset < size; offset += chunk_size) {
    __builtin_prefetch(text + offset + prefetch_distance);
    std::uint64_t ruled_out = 0, newlines = 0;
#pragma GCC unroll 2
    for (std::size_t half = 0; half < chunk_size; half += sizeof(__m256i)) {
      const char* at = text + offset + half;
      __m256i buckets = _mm256_set1_epi8(-1);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < AnchorSearch::width; ++i) {
        const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at + i));
        buckets &= _mm256_shuffle_epi8(low[i], bytes) &
                   _mm256_shuffle_epi8(high[i], _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(0x0F));
      }
      const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
      const std::uint32_t empty = _mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));
      const std::uint32_t ends = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')));
      ruled_out |= std::uint64_t{empty} << half;
      newlines |= std::uint64_t{ends} << half;
    }
    writer.add(offset, ~ruled_out, newlines);
  }
}

[[gnu::target("avx512bw,avx512vbmi,popcnt")]] void sieve_avx512(const AnchorSearch::Tables& tables, const char* text,
                                                                std::size_t size, Suspects& suspects) {
  __m512i low[AnchorSearch::width], high[AnchorSearch::width];
  for (std::size_t i = 0; i < AnchorSearch::width; ++i) {
    low[i] = _mm512_loadu_si512(&tables.by_byte[i][0]);
    high[i] = _mm512_loadu_si512(&tables.by_byte[i][sizeof(__m512i)]);
  }
  SuspectWriter writer(suspects);
  __m512i bytes = _mm512_loadu_si512(text);
  for (std::uint32_t offset = 0; offset < size; offset += chunk_size) {
    __builtin_prefetch(text + offset + prefetch_distance);
    // Shifting in registers beats three more loads, each across two cache lines.
    const __m512i next = _mm512_loadu_si512(text + offset + chunk_size);
    const __m512i lanes_ahead = _mm512_maskz_alignr_epi64(0xFF, next, bytes, 2);
    const __m512i buckets = _mm512_permutex2var_epi8(low[0], bytes, high[0]) &
                            _mm512_permutex2var_epi8(low[1], _mm512_alignr_epi8(lanes_ahead, bytes, 1), high[1]) &
                            _mm512_permutex2var_epi8(low[2], _mm512_alignr_epi8(lanes_ahead, bytes, 2), high[2]) &
                            _mm512_permutex2var_epi8(low[3], _mm512_alignr_epi8(lanes_ahead, bytes, 3), high[3]);
    writer.add(offset, _mm512_test_epi8_mask(buckets, buckets), _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')));
    bytes = next;
  }
}

#endif

auto sieve_of([[maybe_unused]] AnchorSearch::Kernel kernel) {
#if defined(__x86_64__)
  if (kernel == AnchorSearch::Kernel::avx512) return sieve_avx512;
  if (kernel == AnchorSearch::Kernel::avx2) return sieve_avx2;
#endif
  return sieve_portable;
}

std::uint32_t word_at(const char* text) {
  std::uint32_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

}  // namespace

std::vector<AnchorSearch::Kernel> AnchorSearch::kernels() {
  std::vector<Kernel> kernels{Kernel::portable};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) kernels.push_back(Kernel::avx2);
  if (__builtin_cpu_supports("avx512vbmi")) kernels.push_back(Kernel::avx512);
#endif
  return kernels;
}

AnchorSearch::AnchorSearch(std::span<const std::string_view> anchors, Kernel kernel) : kernel_(kernel) {
  const auto buckets =
      deal_into_buckets(anchors, bucket_count, kernel == Kernel::avx2 ? ByteTest::by_halves : ByteTest::whole);
  for (std::uint32_t index = 0; const auto anchor : anchors) {
    const auto bit = 1U << buckets[index];
    for (std::size_t i = 0; i < width; ++i) {
      const auto byte = static_cast<std::uint8_t>(anchor.at(i));
      tables_.by_byte[i][byte] |= bit;
      tables_.by_low_half[i][byte & 15] |= bit;
      tables_.by_high_half[i][byte >> 4] |= bit;
    }
    const std::uint32_t word = word_at(anchor.data());
    slots_[slot_of(word)] = {word, index++};
  }
}

std::size_t AnchorSearch::slot_of(std::uint32_t word) const {
  std::size_t slot = (word * 0x9E3779B1U) >> 22;
  while (slots_[slot].word != word && slots_[slot].word != 0) slot = (slot + 1) % slots_.size();
  return slot;
}

std::uint32_t AnchorSearch::find(std::string_view text, std::vector<Hit>& hits) const {
  hits.clear();
  const auto sieve = sieve_of(kernel_);
  std::uint32_t newlines = 0;
  Suspects suspects;
  std::array<char, 3 * chunk_size> padded_end{};
  for (std::uint32_t done = 0; done < text.size();) {
    const char* piece = text.data() + done;
    const std::size_t left = text.size() - done;
    std::size_t size = 2 * chunk_size;
    if (left > size) {
      size = std::min(left / chunk_size - 1, chunks_at_once) * chunk_size;
    } else {
      piece = static_cast<const char*>(std::memcpy(padded_end.data(), piece, left));
    }
    sieve(tables_, piece, size, suspects);
    for (const auto& chunk : std::span(suspects.chunks).first(suspects.count)) {
      for (std::uint64_t starts = chunk.starts; starts != 0; starts &= starts - 1) {
        const std::uint32_t offset = chunk.offset + std::countr_zero(starts);
        const Slot& slot = slots_[slot_of(word_at(piece + offset))];
        if (slot.word == 0) continue;
        std::uint32_t before = newlines + chunk.newlines_before;
        for (auto ends = chunk.newlines & (starts ^ (starts - 1)); ends != 0; ends &= ends - 1) ++before;
        hits.push_back({done + offset, before, slot.anchor});
      }
    }
    newlines += suspects.newlines;
    done += size;
  }
  return newlines;
}

}  // namespace ainic
