#include "cli/commands.h"
#include "cli/host_options.h"
#include "cli/image_options.h"
#include "cli/payload_options.h"
#include "swap/swap.h"

namespace ainic {

void add_swap_command(CommandLine& command_line) {
  Command& command = command_line.add(
      "swap", "Make an image with another bundle: one small layer, no daemon, no root",
      {"ainic swap docker://registry.example/train:v1 -o docker://registry.example/train:v1-ainic --host host.json",
       "ainic swap train.tar -o docker-archive:train-a77.tar:train:a77 --bundle 1.117.5-a-77",
       "ainic swap oci:images:v1 -o oci:images:v1-a77 --bundle 1.117.5-a-77"});
  auto& request = command.values<SwapRequest>();
  auto& host = command.values<HostOptions>();
  add_image_argument(command, request.image, request.open).required();
  command
      .option("-o,--output", request.destination,
              "docker://REF, oci:DIR[:TAG], docker-archive:FILE[:NAME], oci-archive:FILE[:TAG], or a tag in the local "
              "daemon (else <name>-ainic-<bundle> there)")
      .value_name("DEST");
  add_payload_options(command, request.payload);
  command.flag("--overwrite", request.overwrite, "Let DEST be the image's own tag");
  host.add_to(command);
  command.reports([&] { return swap_bundle(request, host.load(HostDepth::quick)); });
}

}  // namespace ainic
