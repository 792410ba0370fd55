#include "cli/commands.h"
#include "cli/host_options.h"
#include "host/host_report.h"
#include "report/report.h"

namespace ainic {

void add_host_command(CommandLine& command_line) {
  Command& command =
      command_line.add("host", "Show a host's AINICs, driver and bundle, and what is wrong with them",
                       {"ainic host", "srun -N1 ainic host --json > host.json   # a snapshot, for --host",
                        "ainic host --root /host                  # from inside a container"});
  auto& host = command.values<HostOptions>();
  host.add_to(command);
  command.judges([&] { return host_report(host.load()); });
}

}  // namespace ainic
