#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"

/// As much of the shell's language as scripts that set variables use.
namespace ainic::shell {

constexpr std::uint64_t largest_script = 1'000'000;

/// Of the variable's name that starts the text; 0 when none does.
std::size_t name_length(std::string_view text);
bool is_assignment(std::string_view word);

struct Command {
  std::vector<std::string_view> words;  ///< As written. They point into the script.
  std::string_view joined_by;           ///< The operator before it: ";" for a new line too, "&&", "||", "|" or "&".
  int line = 0;
};

std::vector<Command> split_commands(std::string_view script);

/// The word without its quotes and with its variables filled in. Empty when that takes more, such as a program's
/// output.
std::optional<std::string> expand_word(std::string_view word, const Environment& variables);

}  // namespace ainic::shell
