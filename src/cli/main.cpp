#include "cli/commands.h"

int main(int argc, char** argv) {
  ainic::CommandLine command_line;
#define AINIC_COMMAND(name) ainic::add_##name##_command(command_line);
#include "cli/commands.def"
#undef AINIC_COMMAND
  return command_line.run(argc, argv);
}
