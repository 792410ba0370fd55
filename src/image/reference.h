#pragma once

#include <optional>
#include <string>

#include "base/digest.h"

namespace ainic {

/// An image's name in a registry, completed as Docker completes it.
struct Reference {
  std::string registry;  ///< "docker.io", or HOST[:PORT].
  std::string repository;
  std::string tag;  ///< Empty only beside a digest.
  std::optional<Digest> digest;

  static Reference parse(std::string_view text);

  std::string str() const;
  /// The digest if there is one, else the tag.
  std::string version() const { return digest ? digest->str() : tag; }
};

}  // namespace ainic
