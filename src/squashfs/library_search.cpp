// A walk over every folder decodes the whole inode table, and parses every name. So the directory table is searched
// as plain bytes first, and only the folders on the way to a match are opened.
#include "squashfs/library_search.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/parallel.h"
#include "squashfs/inode.h"
#include "tree/tree.h"

namespace ainic::squashfs {
namespace {

constexpr std::uint64_t largest_directory_table = 1 << 30;  // Some 40 million names.
constexpr std::size_t most_matches = 100'000, batch_size = 64 << 10, batches_worth_a_thread = 16;

/// Nothing records it, but the blocks of the first table after it are listed.
std::uint64_t directory_table_end(const Volume& volume) {
  constexpr unsigned exportable_flag = 0x80;
  const Superblock& super = volume.super();
  const std::uint64_t next_table = super.fragment_count > 0               ? super.fragment_table
                                   : (super.flags & exportable_flag) != 0 ? super.export_table
                                                                          : super.id_table;
  return volume.table_record(next_table, 0, 1).block;
}

/// The directory table, in which a position counts decoded bytes from the start.
class DirectoryTable {
public:
  explicit DirectoryTable(const Volume& volume)
      : volume_(volume), start_(volume.super().directory_table), size_(directory_table_end(volume) - start_) {
    if (size_ > largest_directory_table) throw too_large();
    const std::size_t batches = size_ / batch_size + 1;
    parallel_for(batches, std::min(processor_count(), batches / batches_worth_a_thread + 1), [&](std::size_t) {
      const auto found = search(next_batch());
      const std::lock_guard lock(mutex_);
      names_.insert(names_.end(), found.begin(), found.end());
      if (names_.size() > most_matches) throw volume_.damaged("it claims over 100,000 RDMA and RCCL libraries");
    });
    std::ranges::sort(names_);
  }

  std::uint64_t decoded_size() const { return blocks_.size() * metadata_block_size; }

  std::uint64_t position_of(Place place) const {
    return (std::ranges::lower_bound(blocks_, place.block - start_) - blocks_.begin()) * metadata_block_size +
           place.offset;
  }

  /// In order. Other bytes may look like such a name by chance, but no name is missed.
  const std::vector<std::uint64_t>& library_names() const { return names_; }

private:
  struct Batch {
    std::uint64_t position;
    std::string blocks;
  };

  Error too_large() const { return volume_.damaged("its table of folders claims over 1 GiB"); }

  /// Whole stored blocks, the last of which starts the next batch too, for the name that straddles the two.
  Batch next_batch() {
    const std::lock_guard lock(mutex_);
    Batch batch{decoded_size(),
                volume_.read(start_ + taken_, std::min(size_ - taken_, batch_size + 3 * metadata_block_size))};
    const std::string_view blocks = batch.blocks;
    std::size_t size = 0;
    for (; size < std::min(batch_size, blocks.size()); size += volume_.stored_metadata_size(blocks.substr(size))) {
      blocks_.push_back(taken_ + size);
    }
    if (decoded_size() > largest_directory_table) throw too_large();
    taken_ += size;
    if (size < blocks.size()) batch.blocks.resize(size + volume_.stored_metadata_size(blocks.substr(size)));
    return batch;
  }

  std::vector<std::uint64_t> search(const Batch& batch) const {
    std::vector<std::uint64_t> positions;
    std::string bytes;
    std::uint64_t start = batch.position;
    for (std::string_view rest = batch.blocks; !rest.empty(); rest.remove_prefix(volume_.stored_metadata_size(rest))) {
      volume_.append_metadata(rest, bytes);
      for_each_library_name(bytes, [&](std::size_t at) { positions.push_back(start + at); });
      const std::size_t searched = bytes.size() - std::min(bytes.size(), longest_record);
      bytes.erase(0, searched);
      start += searched;
    }
    return positions;
  }

  /// A name follows its length less one, as 16 bits of which the upper 8 are zero.
  template <typename Visit>
  static void for_each_library_name(std::string_view bytes, const Visit& visit) {
    // Its rarest letter is found several times faster than the whole marker.
    constexpr std::string_view marker("\0lib", 4);
    for (auto last = bytes.find('b', marker.size()); last != std::string_view::npos; last = bytes.find('b', last + 1)) {
      const std::size_t at = last + 1 - marker.size();
      if (std::memcmp(&bytes[at], marker.data(), marker.size()) != 0) continue;
      if (is_fabric_library(bytes.substr(at + 1, static_cast<unsigned char>(bytes[at - 1]) + 1))) visit(at);
    }
  }

  static constexpr std::size_t longest_record = 2 + 256;

  const Volume& volume_;
  std::uint64_t start_, size_, taken_ = 0;
  std::mutex mutex_;
  std::vector<std::uint64_t> blocks_, names_;
};

class LibrarySearch {
public:
  explicit LibrarySearch(const Volume& volume) : volume_(volume), table_(volume) {}

  std::vector<TreePath> run() && {
    const Inode root = read_root(volume_);
    if (!descend({}, root, table_.library_names())) {
      libraries_.clear();
      bytes_listed_ = 0;
      walk({}, root);
    }
    std::sort(libraries_.begin(), libraries_.end());
    return std::move(libraries_);
  }

private:
  /// Notes the folder's libraries, and returns its folders.
  std::vector<Child> visit(const TreePath& path, const Inode& directory) {
    bytes_listed_ += directory.listing_size;
    if (bytes_listed_ > table_.decoded_size()) throw volume_.damaged("a folder is inside itself, or listed twice");
    if (path.str().size() > PATH_MAX) throw volume_.damaged("its folders nest deeper than a path can reach");
    std::vector<Child> children = read_listing(volume_, directory);
    for (const auto& child : children) {
      if (!child.is_directory && is_fabric_library(child.name)) libraries_.push_back(path / child.name);
    }
    std::erase_if(children, [](const Child& child) { return !child.is_directory; });
    return children;
  }

  std::uint64_t listing_end(const Inode& directory) const {
    return table_.position_of(directory.listing) + directory.listing_size;
  }

  /// The usual writers store a folder's names after those of all the folders in it, which are in name order, so that
  /// bisection finds the way to a position. False when a match is not accounted for, as in a file that was appended to.
  bool descend(const TreePath& path, const Inode& directory, std::span<const std::uint64_t> matches) {
    if (matches.empty()) return true;
    if (matches.back() >= listing_end(directory)) return false;
    const std::vector<Child> children = visit(path, directory);
    matches = {matches.begin(), std::ranges::lower_bound(matches, table_.position_of(directory.listing))};
    for (auto child = children.begin(); !matches.empty(); ++child) {
      child = std::partition_point(child, children.end(), [&](const Child& candidate) {
        return listing_end(read_inode(volume_, candidate.inode)) <= matches.front();
      });
      if (child == children.end()) return false;
      const Inode inode = read_inode(volume_, child->inode);
      const auto beyond = std::ranges::lower_bound(matches, listing_end(inode));
      if (!descend(path / child->name, inode, {matches.begin(), beyond})) return false;
      matches = {beyond, matches.end()};
    }
    return true;
  }

  void walk(const TreePath& path, const Inode& directory) {
    for (const auto& child : visit(path, directory)) walk(path / child.name, read_inode(volume_, child.inode));
  }

  const Volume& volume_;
  DirectoryTable table_;
  std::vector<TreePath> libraries_;
  std::uint64_t bytes_listed_ = 0;
};

}  // namespace

std::vector<TreePath> search_fabric_libraries(const Volume& volume) { return LibrarySearch(volume).run(); }

}  // namespace ainic::squashfs
