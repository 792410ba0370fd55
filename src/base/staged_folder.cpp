#include "base/staged_folder.h"

#include "base/error.h"

namespace ainic {
namespace {

fs::path nearest_existing_folder(fs::path path) {
  while (!fs::exists(path)) path = path.parent_path();
  if (!fs::is_directory(path)) throw Error(path.string() + " is not a folder");
  return path;
}

}  // namespace

StagedFolder::StagedFolder(const fs::path& destination)
    : destination_((fs::weakly_canonical(fs::absolute(destination)) / "").parent_path()),
      scratch_(nearest_existing_folder(destination_)) {}

void StagedFolder::write(const fs::path& relative, std::string_view bytes) const {
  fs::create_directories((staged() / relative).parent_path());
  write_file(staged() / relative, bytes);
}

void StagedFolder::commit(const Strings& parts) const {
  if (!fs::exists(destination_)) {
    fs::create_directories(destination_.parent_path());
    fs::rename(staged(), destination_);
    return;
  }
  for (const auto& part : parts) {
    const fs::path place = destination_ / part;
    if (!fs::exists(staged() / part)) continue;  // It was named twice.
    fs::create_directories(place.parent_path());
    if (fs::is_directory(place)) fs::rename(place, temporary_sibling(staged()));
    fs::rename(staged() / part, place);
  }
}

}  // namespace ainic
