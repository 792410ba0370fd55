#pragma once

#include <string>
#include <vector>

#include "base/entry.h"
#include "squashfs/volume.h"

namespace ainic::squashfs {

struct Inode {
  Entry entry;  ///< Without a name, which is the folder's to give.

  Place listing;  ///< Of a folder.
  std::uint32_t listing_size = 0;

  /// Of a file: whole blocks lie in a row from `first_block`, and its tail may be part of a shared fragment.
  std::uint64_t first_block = 0;
  Place block_sizes;
  std::optional<std::uint32_t> fragment;
  std::uint32_t fragment_offset = 0;
};

struct Child {
  std::string name;
  Place inode;
  bool is_directory = false;
};

Inode read_inode(const Volume& volume, Place place);
Inode read_root(const Volume& volume);

/// In name order.
std::vector<Child> read_listing(const Volume& volume, const Inode& directory);

}  // namespace ainic::squashfs
