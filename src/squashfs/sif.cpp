#include "squashfs/sif.h"

#include <fmt/core.h>

#include "squashfs/squashfs_tree.h"

namespace ainic {
namespace {

struct SifHeader {
  char launch_script[32], magic[10], version[3], architecture[3], id[16];
  std::uint64_t created, modified, free_descriptors, descriptor_count, descriptor_offset, descriptor_bytes, data_offset,
      data_size;
};
static_assert(sizeof(SifHeader) == 128);

enum class SifObject : std::uint32_t { partition = 0x4004, oci_index = 0x400A };
enum class SifFileSystem : std::uint32_t { squashfs = 1, ext3 = 2, encrypted_squashfs = 5 };
enum class SifPartition : std::uint32_t { root = 2, overlay = 4 };

struct [[gnu::packed]] SifDescriptor {
  SifObject object;
  std::uint8_t used;
  std::uint32_t id, group, link;
  std::uint64_t offset, size, padded_size, created, modified, uid, gid;
  char name[128];
  SifFileSystem file_system;  ///< This and the next are only a partition's.
  SifPartition partition;
  char rest[376];
};
static_assert(sizeof(SifDescriptor) == 585);

constexpr std::uint64_t most_sif_descriptors = 16'384;

std::vector<SifDescriptor> read_sif_descriptors(const fs::path& file) {
  const Fd fd = open_for_reading(file);
  const auto read_whole = [&](std::uint64_t offset, void* records, std::size_t size) {
    if (offset > fs::file_size(file) ||
        read_at(fd.get(), offset, static_cast<char*>(records), size, file.string()) != size) {
      throw Error(file.string() + " is cut short inside its SIF header").hint("copy or pull it again");
    }
  };
  SifHeader header{};
  read_whole(0, &header, sizeof header);
  if (header.descriptor_count > most_sif_descriptors) {
    throw Error(fmt::format("{} is damaged: its SIF header claims {} objects", file.string(), header.descriptor_count));
  }
  std::vector<SifDescriptor> descriptors(header.descriptor_count);
  read_whole(header.descriptor_offset, descriptors.data(), descriptors.size() * sizeof(SifDescriptor));
  std::erase_if(descriptors, [](const SifDescriptor& descriptor) { return descriptor.used == 0; });
  return descriptors;
}

}  // namespace

bool is_sif(std::string_view head) {
  constexpr std::size_t at = offsetof(SifHeader, magic);
  return head.size() > at && head.substr(at).starts_with("SIF_MAGIC");
}

std::unique_ptr<Tree> open_sif(const fs::path& file) {
  const auto declined = [&](std::string_view what) {
    return Error(fmt::format("{} is a SIF file that holds {}, which ainic does not read", file.string(), what))
        .hint("name the image that it was built from, or run `ainic check` inside the container");
  };
  std::optional<SifDescriptor> root;
  for (const auto& descriptor : read_sif_descriptors(file)) {
    if (descriptor.object == SifObject::oci_index) throw declined("OCI blobs");
    if (descriptor.object != SifObject::partition) continue;
    // An overlay can replace any file, so the root alone is not what a job would see.
    if (descriptor.partition == SifPartition::overlay) throw declined("an overlay partition");
    if (descriptor.partition == SifPartition::root && !root) root = descriptor;
  }
  if (!root) throw Error(file.string() + " is a SIF file with no root file system");
  if (root->file_system == SifFileSystem::ext3) throw declined("an ext3 file system");
  if (root->file_system == SifFileSystem::encrypted_squashfs) throw declined("an encrypted file system");
  if (root->file_system != SifFileSystem::squashfs) throw declined("a file system that is not squashfs");
  return std::make_unique<SquashfsTree>(file, std::uint64_t{root->offset}, std::uint64_t{root->size});
}

}  // namespace ainic
