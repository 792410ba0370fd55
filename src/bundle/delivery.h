#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "package/stanza.h"

namespace ainic {

/// A Debian package, found in the files that a user was given.
struct DeliveredPackage {
  std::string given;  ///< The file or folder that the user named.
  Strings inside;     ///< The way from there: a path in each folder or archive.
  Stanza control;
  std::shared_ptr<const std::string> archive;  ///< Null for a package that has no place in a container.

  std::string name() const { return control.get("Package"); }
  std::string version() const { return control.get("Version"); }
  /// For messages.
  std::string origin() const;

  /// As the folders and archives around it say. `expected` is recognised even if it is a codename that we do not know.
  std::optional<std::string> filed_under(std::string_view expected) const;
  /// That, or else what its version or the user's path says.
  std::optional<std::string> codename(std::string_view expected) const;
  /// From a name such as ainic_bundle_1.117.5-a-77 on the way to it.
  std::optional<std::string> bundle() const;
};

/// A bundle as files: the vendor's tarball, archives out of it, folders or loose packages.
struct Delivery {
  std::vector<DeliveredPackage> packages;
  Strings unopened;  ///< Inner archives whose names say that they are for the host.
};

}  // namespace ainic
