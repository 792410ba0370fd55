#include "base/environment.h"

#include <unistd.h>

namespace ainic {

Environment current_environment() {
  Strings assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return parse_environment(assignments);
}

Environment parse_environment(const Strings& assignments) {
  Environment environment;
  for (const auto& assignment : assignments) {
    const auto [name, value] = cut(assignment, "=");
    environment[std::string(name)] = value;
  }
  return environment;
}

Strings assignments_of(const Environment& environment) {
  Strings assignments;
  for (const auto& [name, value] : environment) assignments.push_back(name + "=" + value);
  return assignments;
}

std::string value_in(const Environment& environment, std::string_view name, const std::string& otherwise) {
  const auto found = environment.find(name);
  return found == environment.end() || found->second.empty() ? otherwise : found->second;
}

Environment layered(Environment upper, Environment lower) {
  upper.merge(lower);
  return upper;
}

}  // namespace ainic
