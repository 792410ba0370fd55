#pragma once

#include <map>
#include <string>
#include <string_view>

namespace ainic::test {

/// Feeds bytes to a group of our parsers. They may answer with an Error, which is not passed on; any other exception
/// means a fault, as does a broken promise of theirs.
using FuzzTarget = void (*)(std::string_view input);

const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace ainic::test
