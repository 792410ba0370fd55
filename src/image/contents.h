#pragma once

#include <functional>
#include <vector>

#include "base/progress.h"
#include "image/image.h"

namespace ainic {

/// All that a copy of an image consists of, the other platforms of its index included. Nothing is listed twice.
struct Contents {
  std::vector<Descriptor> blobs;
  std::vector<Document> manifests;  ///< Each before the indexes that name it, so `Image::top` is the last.
};

Contents contents_of(const Image& image);

/// The base's indexes with another manifest in the place of its own. They lose the attestations of the old one, and
/// the entries that the store cannot supply.
std::vector<Document> indexes_with(const Image& base, const Descriptor& manifest);

/// The image as a layout has to hold it: other tools pass over Docker's media types there. The blobs stay as they are.
/// Of Docker's list of platforms only this image is kept.
Image with_oci_media_types(Image image);

/// Sorts the blobs into the order in which the store gives them most cheaply. False when any order will do.
bool sort_for_reading(const Store& store, std::vector<Descriptor>& blobs);

/// Calls `copy` for each blob, for several at once where the store allows.
void copy_blobs(const Store& store, std::vector<Descriptor> blobs, const std::string& label,
                const std::function<void(const Descriptor&, Progress&)>& copy);

}  // namespace ainic
