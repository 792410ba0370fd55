#pragma once

#include <memory>
#include <optional>
#include <string>

#include "image/image.h"
#include "tree/tree.h"

namespace ainic {

struct OpenOptions {
  std::string platform = "linux/amd64";
  bool quick = false;  ///< Read layers only down to the topmost dpkg database.
};

/// Anything that a user can name as IMAGE.
struct OpenedImage {
  std::string name;  ///< As it was given.
  std::shared_ptr<const Tree> tree;
  Environment environment;
  std::optional<Image> image;  ///< Only where it has layers, and then the tree is an ImageTree.
  std::size_t unread_layers = 0;
};

/// Reads no layer yet: where `image` is set, `tree` is not.
OpenedImage locate_image(const std::string& name, const OpenOptions& options);
void read_files(OpenedImage& opened, const OpenOptions& options);

/// Both steps.
OpenedImage open_image(const std::string& name, const OpenOptions& options = {});

std::unique_ptr<Destination> open_destination(const std::string& name);

}  // namespace ainic
