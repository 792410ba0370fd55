#include "check/host_providers.h"

#include <algorithm>

namespace ainic {

std::vector<Provider> providers_of_host(const Tree& host) {
  const Loader loader(host, {});
  const DpkgDatabase dpkg(host);
  std::vector<TreePath> names;
  for (const auto& provider : find_provider(loader, dpkg, {}).providers) names.push_back(provider.library.name);
  for (const char* folder : {"/usr/lib/*-linux-gnu", "/usr/lib64/libionic", "/usr/lib64", "/usr/local/lib*"}) {
    for (const char* name : {"libibverbs/libionic-rdmav*.so", "libionic.so.1*"}) {
      std::ranges::copy(glob(host, TreePath(folder) / name), std::back_inserter(names));
    }
  }
  std::vector<Provider> providers;
  for (const auto& name : names) {
    const auto file = resolve(host, name);
    const auto is_known = [&](const Provider& known) { return known.library.file.is_same_file(*file); };
    if (!file || file->entry.type != FileType::file || std::ranges::any_of(providers, is_known)) continue;
    trace_ownership(providers.emplace_back(read_provider(loader.bytes_of(file->path), {name, *file})), loader, dpkg);
  }
  return providers;
}

}  // namespace ainic
