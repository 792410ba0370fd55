#pragma once

#include <optional>
#include <string>
#include <vector>

#include "elf/loader.h"
#include "rccl/build.h"

namespace ainic {

/// A build, and what it would find when it opens libionic.
struct InstalledRccl {
  RcclBuild build;
  std::optional<std::string> libionic;
  Strings missing_symbols;

  bool can_use_libionic() const { return libionic && missing_symbols.empty(); }
};

/// RCCL as an image or the running system has it. The facts and the tree must outlive it.
class RcclInstallation {
public:
  /// `is_own_system` says that the tree is the running system, whose environment is the user's.
  RcclInstallation(const ImageFacts& image, const Tree& tree, bool is_own_system);

  const ImageFacts& image() const { return image_; }
  bool is_own_system() const { return is_own_system_; }

  /// Python wheels bring their own, and which one a job loads cannot be told.
  const std::vector<InstalledRccl>& copies() const { return copies_; }

  /// Its environment, over its rccl.conf files.
  const Environment& variables() const { return variables_; }

  /// The first library of a plugin variable's list that RCCL would open. `kind` is "net", "gin" or "rma".
  std::optional<FoundLibrary> find_plugin(std::string_view list, const std::string& kind) const;

private:
  const ImageFacts& image_;
  Loader loader_;
  bool is_own_system_;
  std::vector<InstalledRccl> copies_;
  Environment variables_;
};

}  // namespace ainic
