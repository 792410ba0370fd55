#include "fleet/own_program.h"

#include <link.h>

#include <algorithm>

#include "base/archive.h"
#include "base/digest.h"
#include "base/text.h"

namespace ainic {
namespace {

constexpr const char* running_program = "/proc/self/exe";

/// The C library's parts must match the node's loader, so they stay the node's own.
bool is_part_of_libc(const std::string& name) {
  constexpr std::string_view parts[] = {"ld-",    "ld64.",   "libc.",       "libm.",      "libdl.",
                                        "librt.", "libnss_", "libpthread.", "libresolv.", "libutil."};
  return std::ranges::any_of(parts, [&](auto part) { return name.starts_with(part); });
}

std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> libraries;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        const fs::path path = object->dlpi_name;
        if (path.has_parent_path() && !is_part_of_libc(path.filename())) {
          static_cast<std::vector<fs::path>*>(found)->push_back(path);
        }
        return 0;
      },
      &libraries);
  return libraries;
}

}  // namespace

OwnProgram::OwnProgram()
    : path(fs::read_symlink(running_program)), sha256(hash_hex("sha256", *file_source(running_program))) {}

void OwnProgram::write_archive(const fs::path& file, std::string_view preamble) const {
  AtomicFile output(file);
  output.write(preamble);
  TarWriter archive([&](std::string_view bytes) { output.write(bytes); });
  const auto add = [&](const std::string& name, const fs::path& source) {
    archive.add({.name = name, .mode = 0755, .size = fs::file_size(source)}, *file_source(source));
  };
  add("ainic", running_program);
  for (const auto& library : loaded_libraries()) add("lib/" + library.filename().string(), library);
  archive.finish();
  output.commit();
}

}  // namespace ainic
