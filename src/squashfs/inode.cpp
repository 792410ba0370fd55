#include "squashfs/inode.h"

#include <algorithm>
#include <climits>

namespace ainic::squashfs {
namespace {

enum InodeType : std::uint16_t {
  basic_directory = 1,
  basic_file = 2,
  basic_symlink = 3,
  extended_directory = 8,
  extended_file = 9,
  extended_symlink = 10,
  last_inode_type = 14,
};

struct InodeHeader {
  std::uint16_t type, mode, uid_index, gid_index;
  std::uint32_t mtime, number;
};
struct BasicDirectory {
  std::uint32_t block, link_count;
  std::uint16_t size, offset;
  std::uint32_t parent;
};
struct ExtendedDirectory {
  std::uint32_t link_count, size, block, parent;
  std::uint16_t index_count, offset;
  std::uint32_t xattr;
};
struct BasicFile {
  std::uint32_t first_block, fragment, fragment_offset, size;
};
struct ExtendedFile {
  std::uint64_t first_block, size, sparse;
  std::uint32_t link_count, fragment, fragment_offset, xattr;
};
struct SymlinkHeader {
  std::uint32_t link_count, target_size;
};
/// Starts a run of entries whose inodes share a metadata block.
struct RunHeader {
  std::uint32_t last_index, inode_block, inode_number;
};
struct ChildHeader {
  std::uint16_t inode_offset, inode_number_difference, type, last_name_index;
};

constexpr std::uint32_t no_fragment = 0xFFFFFFFF, longest_run = 256, longest_name = 256;
constexpr std::uint64_t largest_file = 1ULL << 40, largest_listing = 256'000'000;

std::uint32_t owner_id(const Volume& volume, std::uint16_t index) {
  const Superblock& super = volume.super();
  if (index >= super.id_count) throw volume.damaged("a file has an owner that is not in the table of owners");
  return MetadataReader(volume, volume.table_record(super.id_table, index, sizeof(std::uint32_t)), super.id_table)
      .read<std::uint32_t>();
}

template <typename Record>
void read_directory_fields(const Volume& volume, MetadataReader& reader, Inode& inode) {
  constexpr std::uint32_t dot_and_dot_dot = 3;  // Counted in the size, though never stored.
  const auto record = reader.read<Record>();
  inode.entry.type = FileType::directory;
  inode.listing = {volume.super().directory_table + record.block, record.offset};
  inode.listing_size = std::max<std::uint32_t>(record.size, dot_and_dot_dot) - dot_and_dot_dot;
  if (inode.listing_size > largest_listing) throw volume.damaged("a folder claims over 256 MB of names");
}

template <typename Record>
Record read_file_fields(const Volume& volume, MetadataReader& reader, Inode& inode) {
  const auto record = reader.read<Record>();
  inode.entry.size = record.size;
  if (inode.entry.size > largest_file) throw volume.damaged("a file claims to be over 1 TiB");
  inode.first_block = record.first_block;
  inode.block_sizes = reader.place();
  if (record.fragment != no_fragment) inode.fragment = record.fragment;
  inode.fragment_offset = record.fragment_offset;
  return record;
}

void read_symlink_fields(const Volume& volume, MetadataReader& reader, Inode& inode) {
  const std::uint32_t size = reader.read<SymlinkHeader>().target_size;
  if (size == 0 || size > PATH_MAX) throw volume.damaged("a symbolic link has an impossible length");
  inode.entry.type = FileType::symlink;
  inode.entry.size = size;
  inode.entry.target = reader.read_bytes(size);
}

bool is_file_name(std::string_view name) {
  return name != "." && name != ".." && std::ranges::none_of(name, [](char c) { return c == '/' || c == '\0'; });
}

}  // namespace

Inode read_inode(const Volume& volume, Place place) {
  MetadataReader reader(volume, place, volume.super().directory_table);
  const auto header = reader.read<InodeHeader>();
  if (header.type == 0 || header.type > last_inode_type) throw volume.damaged("an inode is of no known type");
  Inode inode{.entry = {.mode = header.mode & 07777U,
                        .uid = owner_id(volume, header.uid_index),
                        .gid = owner_id(volume, header.gid_index),
                        .mtime = header.mtime}};
  switch (header.type) {
    case basic_directory:
      read_directory_fields<BasicDirectory>(volume, reader, inode);
      break;
    case extended_directory:
      read_directory_fields<ExtendedDirectory>(volume, reader, inode);
      break;
    case basic_file:
      read_file_fields<BasicFile>(volume, reader, inode);
      break;
    case extended_file:
      if (read_file_fields<ExtendedFile>(volume, reader, inode).link_count > 1) inode.entry.inode = header.number;
      break;
    case basic_symlink:
    case extended_symlink:
      read_symlink_fields(volume, reader, inode);
      break;
    default:
      inode.entry.type = FileType::other;
  }
  return inode;
}

Inode read_root(const Volume& volume) {
  const Superblock& super = volume.super();
  Inode root = read_inode(volume, {super.inode_table + (super.root_inode >> 16), super.root_inode & 0xFFFF});
  if (root.entry.type != FileType::directory) throw volume.damaged("its root is not a folder");
  return root;
}

std::vector<Child> read_listing(const Volume& volume, const Inode& directory) {
  MetadataReader reader(volume, directory.listing, volume.super().bytes_used);
  std::vector<Child> children;
  std::size_t done = 0;
  while (done < directory.listing_size) {
    const auto run = reader.read<RunHeader>();
    if (run.last_index >= longest_run) throw volume.damaged("a folder's list of names is corrupt");
    done += sizeof run;
    for (std::uint32_t index = 0; index <= run.last_index; ++index) {
      const auto header = reader.read<ChildHeader>();
      if (header.last_name_index >= longest_name) throw volume.damaged("a file name is too long");
      std::string name = reader.read_bytes(header.last_name_index + 1);
      if (!is_file_name(name)) throw volume.damaged("a folder holds an impossible name");
      // The kernel relies on the order too, and would not find such a file.
      if (!children.empty() && name <= children.back().name) throw volume.damaged("a folder's names are out of order");
      done += sizeof header + name.size();
      children.push_back({std::move(name),
                          {volume.super().inode_table + run.inode_block, header.inode_offset},
                          header.type == basic_directory});
    }
  }
  if (done != directory.listing_size) throw volume.damaged("a folder's list of names is not of its stated size");
  return children;
}

}  // namespace ainic::squashfs
