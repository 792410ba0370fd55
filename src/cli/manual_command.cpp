#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/help_formats.h"

namespace ainic {

void add_manual_command(CommandLine& command_line) {
  Command& command = command_line.add("manual", "Print the man page, or a shell's completion script",
                                      {"ainic manual man | man -l -", "source <(ainic manual bash)"});
  auto& format = command.values<std::string>();
  command.option("FORMAT", format, "What to print").one_of({"man", "bash", "zsh", "fish"}).required();
  command.runs([&] {
    const auto commands = command_line.describe();
    print(format == "man" ? man_page(commands) : completion_script(commands, format));
    return 0;
  });
}

}  // namespace ainic
