#include "fleet/node_program.h"

#include "base/archive.h"
#include "base/digest.h"
#include "base/own_program.h"

namespace ainic {

NodeProgram::NodeProgram()
    : path(fs::read_symlink(running_program)), sha256(hash_hex("sha256", *file_source(running_program))) {}

void NodeProgram::write_archive(const fs::path& file, std::string_view preamble) const {
  AtomicFile output(file);
  output.write(preamble);
  TarWriter archive([&](std::string_view bytes) { output.write(bytes); });
  for (const auto& [name, source] : own_program_files()) {
    archive.add({.name = name, .mode = 0755, .size = fs::file_size(source)}, *file_source(source));
  }
  archive.finish();
  output.commit();
}

}  // namespace ainic
