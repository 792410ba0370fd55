#include "check/bundles.h"
#include "cli/commands.h"
#include "cli/host_options.h"
#include "cli/image_options.h"

namespace ainic {

void add_bundles_command(CommandLine& command_line) {
  Command& command =
      command_line.add("bundles", "List the published bundles, or one bundle's packages",
                       {"ainic bundles --host host.json", "ainic bundles 1.117.5-a-77 --codename noble"});
  auto& request = command.values<BundlesRequest>();
  auto& host = command.values<HostOptions>();
  command.option("BUNDLE", request.bundle, "Show this bundle's packages").value_name("");
  add_repository_option(command, request.repository);
  command.option("--codename", request.codename, "Show the versions for this distribution").value_name("C");
  command.flag("--refresh", request.refresh, "Take nothing from the cache");
  host.add_to(command);
  command.reports([&] { return show_bundles(request, host.load(HostDepth::quick)); });
}

}  // namespace ainic
