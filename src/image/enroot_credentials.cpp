#include "image/enroot_credentials.h"

#include <unistd.h>

#include "base/progress.h"
#include "base/shell_words.h"

namespace ainic {

std::optional<Credentials> find_enroot_credentials(const Reference& reference, const fs::path& file) {
  if (::access(file.c_str(), R_OK) != 0) return std::nullopt;
  const auto is_registry = [&](std::string_view machine) {
    const bool is_hub = machine == "auth.docker.io" || machine == "registry-1.docker.io";
    return is_hub ? reference.registry == "docker.io"
                  : to_lower(machine) == reference.registry.substr(0, reference.registry.rfind(':'));
  };
  const std::string text = read_file(file);
  for (const auto line : lines(text)) {
    const auto words = split(line);
    if (words.size() < 6 || words[0] != "machine" || words[2] != "login" || words[4] != "password") continue;
    if (!is_registry(words[1]) || (!reference.user.empty() && words[3] != reference.user)) continue;
    const auto secret =
        words[5].starts_with('$') ? shell::expand_word(words[5], current_environment()) : std::string(words[5]);
    if (secret && !secret->empty()) return Credentials{std::string(words[3]), *secret};
    tell(file.string() + " takes the password for " + reference.registry +
         " from a command, which ainic does not run, or from a variable that is not set");
  }
  return std::nullopt;
}

}  // namespace ainic
