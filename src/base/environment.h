#pragma once

#include <map>

#include "base/text.h"

namespace ainic {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();
/// From "NAME=value" strings; the last of a name wins.
Environment parse_environment(const Strings& assignments);
/// The reverse.
Strings assignments_of(const Environment& environment);

/// `otherwise` when the variable is unset or has no value.
std::string value_in(const Environment& environment, std::string_view name, const std::string& otherwise = {});
/// `upper`, and whatever else `lower` sets.
Environment layered(Environment upper, Environment lower);

}  // namespace ainic
