#include "squashfs/compressor.h"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>

#include <iterator>

#include "base/error.h"
#include "squashfs/lzo.h"

namespace ainic::squashfs {
namespace {

using DecodedSize = std::optional<std::size_t>;

DecodedSize decode_zlib(std::string_view input, std::span<char> output) {
  inflate_state state;
  isal_inflate_init(&state);
  state.crc_flag = ISAL_ZLIB;
  state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
  state.avail_in = input.size();
  state.next_out = reinterpret_cast<std::uint8_t*>(output.data());
  state.avail_out = output.size();
  return isal_inflate_stateless(&state) == ISAL_DECOMP_OK ? DecodedSize(state.total_out) : std::nullopt;
}

/// Both xz and the LZMA format that came before it.
DecodedSize decode_lzma(std::string_view input, std::span<char> output) {
  constexpr std::uint64_t memory_limit = 64 << 20;
  lzma_stream stream{};
  if (lzma_auto_decoder(&stream, memory_limit, 0) != LZMA_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(output.data());
  stream.avail_out = output.size();
  const DecodedSize size =
      lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END ? DecodedSize(stream.total_out) : std::nullopt;
  lzma_end(&stream);
  return size;
}

DecodedSize decode_lz4(std::string_view input, std::span<char> output) {
  const int size =
      LZ4_decompress_safe(input.data(), output.data(), static_cast<int>(input.size()), static_cast<int>(output.size()));
  return size >= 0 ? DecodedSize(size) : std::nullopt;
}

DecodedSize decode_zstd(std::string_view input, std::span<char> output) {
  const std::size_t size = ZSTD_decompress(output.data(), output.size(), input.data(), input.size());
  return ZSTD_isError(size) ? std::nullopt : DecodedSize(size);
}

}  // namespace

Compressor find_compressor(std::uint16_t id) {
  constexpr Compressor compressors[] = {{"gzip", decode_zlib}, {"LZMA", decode_lzma}, {"LZO", decode_lzo},
                                        {"xz", decode_lzma},   {"LZ4", decode_lz4},   {"zstd", decode_zstd}};
  if (id == 0 || id > std::size(compressors)) {
    throw Error(fmt::format("the squashfs uses compressor {}, which is none of gzip, LZMA, LZO, xz, LZ4 and zstd", id));
  }
  return compressors[id - 1];
}

}  // namespace ainic::squashfs
