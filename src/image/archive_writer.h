#pragma once

#include <optional>
#include <string>

#include "image/image.h"

namespace ainic {

/// What an archive of an image is to hold. The texts come last, so that no reader takes a part for the whole.
struct ArchivePlan {
  std::vector<Descriptor> blobs;
  std::map<std::string, std::string> texts;  ///< By name.

  std::uint64_t blob_bytes() const;
};

/// For `docker load`. The bottom `layers_held` layers are empty files, for a daemon that has them already.
ArchivePlan plan_docker_archive(const Image& image, const std::optional<Reference>& tag, std::size_t layers_held = 0);
ArchivePlan plan_oci_archive(const Image& image, const std::string& tag);

/// The tar archive, made as it is read. Blobs go in as they are stored, and are verified on the way.
SourcePtr archive_source(std::shared_ptr<const Store> store, ArchivePlan plan);

}  // namespace ainic
