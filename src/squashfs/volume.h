#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "squashfs/compressor.h"

namespace ainic::squashfs {

static_assert(std::endian::native == std::endian::little, "squashfs and SIF records are read as they are stored");

struct Superblock {
  char magic[4];
  std::uint32_t inode_count, mtime, block_size, fragment_count;
  std::uint16_t compressor, block_log, flags, id_count, major_version, minor_version;
  std::uint64_t root_inode, bytes_used;
  std::uint64_t id_table, xattr_table, inode_table, directory_table, fragment_table, export_table;
};
static_assert(sizeof(Superblock) == 96);

constexpr std::size_t metadata_block_size = 8192;

/// A metadata block, by where it starts in the volume, and an offset into its decoded bytes.
struct Place {
  std::uint64_t block = 0;
  std::size_t offset = 0;

  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 sees a 0 in it.
};

/// The blocks of a squashfs 4.0 file system. Nothing outside it is ever read. Safe to use from several threads.
class Volume {
public:
  static constexpr std::uint64_t rest_of_file = std::numeric_limits<std::uint64_t>::max();

  explicit Volume(const fs::path& file, std::uint64_t offset = 0, std::uint64_t size = rest_of_file);

  const Superblock& super() const { return super_; }
  Error damaged(std::string_view what) const;

  std::string read(std::uint64_t position, std::size_t size) const;

  /// A data block or fragment, given the size word that describes it.
  std::string data_block(std::uint64_t position, std::uint32_t size_word) const;
  static std::uint32_t stored_data_size(std::uint32_t size_word) { return size_word & ~raw_data_flag; }

  /// The same, for a block that small files share: neighbours are mostly read together.
  std::shared_ptr<const std::string> fragment(std::uint64_t position, std::uint32_t size_word) const;

  struct MetadataBlock {
    std::string bytes;
    std::uint64_t next = 0;
  };
  std::shared_ptr<const MetadataBlock> metadata_block(std::uint64_t position) const;

  /// `stored` starts with a metadata block. Its size there, header included, and its decoded bytes.
  std::size_t stored_metadata_size(std::string_view stored) const;
  void append_metadata(std::string_view stored, std::string& output) const;

  /// Tables of records with a fixed size are reached through a list of their metadata blocks.
  Place table_record(std::uint64_t table, std::uint64_t index, std::size_t record_size) const;

private:
  static constexpr std::uint32_t raw_data_flag = 1 << 24;

  void append_block(std::string_view stored, bool is_raw, std::size_t largest, std::string& output) const;

  std::string name_;
  Fd fd_;
  std::uint64_t offset_;
  Superblock super_{};
  Compressor compressor_;
  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, std::shared_ptr<const MetadataBlock>> metadata_;
  mutable std::map<std::uint64_t, std::shared_ptr<const std::string>> fragments_;
  // Every inode looks up its owner, nearly always in the same block.
  mutable std::optional<std::uint64_t> last_pointer_;
  mutable std::uint64_t last_pointed_block_ = 0;
};

/// Reads records, which may straddle metadata blocks, from a table that ends at `table_end`.
class MetadataReader {
public:
  MetadataReader(const Volume& volume, Place start, std::uint64_t table_end)
      : volume_(volume), place_(start), table_end_(table_end) {}

  std::string read_bytes(std::size_t size);

  template <typename Record>
  Record read() {
    Record record;
    read_into(reinterpret_cast<char*>(&record), sizeof record);
    return record;
  }

  Place place() const { return place_; }

private:
  void read_into(char* buffer, std::size_t size);

  const Volume& volume_;
  Place place_;
  std::uint64_t table_end_;
  std::shared_ptr<const Volume::MetadataBlock> block_;
};

}  // namespace ainic::squashfs
