#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace ainic {

/// What --help says of a command, for the man page and the shells' completions.
struct CommandHelp {
  struct Item {
    Strings names;      ///< "-o" and "--output", or a positional argument's one.
    std::string value;  ///< What its value is called; empty for a flag.
    Strings choices;
    std::string help;
  };

  std::string name, summary;
  std::vector<Item> arguments, options;
  Strings examples;
};

std::string man_page(const std::vector<CommandHelp>& commands);

/// For "bash", "zsh" or "fish".
std::string completion_script(const std::vector<CommandHelp>& commands, std::string_view shell);

}  // namespace ainic
