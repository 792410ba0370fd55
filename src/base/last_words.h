#pragma once

#include <string>
#include <string_view>

namespace ainic {

/// The end of a program's complaints, which names the cause, on one line.
std::string last_words(std::string_view text);

}  // namespace ainic
