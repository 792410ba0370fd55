#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace ainic {

/// A release of AINIC firmware, driver and libraries. Its name says nothing of its libionic's version.
struct Bundle {
  using Versions = std::map<std::string, std::string>;  ///< By package name.

  std::string name;
  std::map<std::string, Versions> packages;  ///< By codename; "*" stands for all of them.
  std::optional<std::string> driver;         ///< The version of the host's ionic module.
  std::optional<int> abi;

  /// Some published folders hold nothing that apt could install.
  bool is_placeholder() const { return packages.empty(); }

  Strings codenames() const;
  /// For that codename. With none given, that of the newest distribution.
  std::optional<std::string> libionic(const std::string& codename = {}) const;
  /// Also true for the version as a library's file name gives it, without the package's revision.
  bool ships_libionic(std::string_view version) const;
};

/// Whether the text has the form of a bundle's name, such as 1.117.5-a-77, and is thus safe in a path or URL.
bool looks_like_bundle(std::string_view text);

struct Catalogue {
  std::vector<Bundle> bundles;  ///< Newest first.

  /// What ships with ainic.
  static Catalogue shipped();
  /// That, and what earlier listings of repositories left in the cache. It never touches the network,
  /// but it reads those files at each call.
  static Catalogue known();

  static Catalogue parse(std::string_view json, std::string_view origin);
  std::string serialise() const;

  /// Takes in another catalogue, whose word counts where the two differ.
  void merge(const Catalogue& other);
  void sort();

  /// Of all its bundles, sorted.
  Strings codenames() const;
  const Bundle* find(std::string_view name) const;
  /// Names with a build number come first: one without can move to another libionic.
  std::vector<const Bundle*> with_libionic(std::string_view version) const;
};

/// Where listings of repositories are cached.
fs::path listings_directory();

}  // namespace ainic
