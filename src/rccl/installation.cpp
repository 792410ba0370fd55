#include "rccl/installation.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "rccl/variable_files.h"
#include "rccl/variables.h"

namespace ainic {
namespace {

Strings exports_of(const FoundLibrary& library, const ImageFacts& image, const Loader& loader) {
  for (const auto& provider : image.verbs.providers) {
    if (provider.library.file.is_same_file(library.file)) return provider.exports;
  }
  return read_provider(loader.bytes_of(library.file.path), library).exports;
}

/// RCCL asks the password database, not $HOME.
std::string own_home() {
  const passwd* user = ::getpwuid(::getuid());
  return user != nullptr ? user->pw_dir : "/nonexistent";
}

}  // namespace

RcclInstallation::RcclInstallation(const ImageFacts& image, const Tree& tree, bool is_own_system)
    : image_(image), loader_(tree, image.environment), is_own_system_(is_own_system) {
  variables_ = layered(image.environment,
                       read_rccl_configuration(tree, image.environment, is_own_system ? own_home() : "/root"));
  for (const auto& library : image.rccl) {
    InstalledRccl& copy = copies_.emplace_back(InstalledRccl{fingerprint(library)});
    if (!library.libionic) continue;
    copy.libionic = library.libionic->file.path.str();
    const Strings exports = exports_of(*library.libionic, image, loader_);
    std::ranges::copy_if(copy.build.needed_symbols, std::back_inserter(copy.missing_symbols),
                         [&](const auto& symbol) { return std::ranges::count(exports, symbol) == 0; });
  }
}

std::optional<FoundLibrary> RcclInstallation::find_plugin(std::string_view list, const std::string& kind) const {
  std::vector<Requester> requesters(std::max<std::size_t>(image_.rccl.size(), 1));
  std::ranges::transform(image_.rccl, requesters.begin(), [](const RcclLibrary& library) {
    return Requester{library.path, library.linkage};
  });
  for (const auto entry : split(list, ",")) {
    Strings names{std::string(entry)};
    if (!contains(entry, "/") && !(entry.starts_with("lib") && entry.ends_with(".so"))) {
      // The prefix has moved back and forth between releases.
      for (const char* prefix : {"librccl-", "libnccl-"}) names.push_back(prefix + kind + "-" + names[0] + ".so");
    }
    for (const auto& name : names) {
      for (const auto& requester : requesters) {
        if (auto library = loader_.find(name, requester)) return library;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ainic
