#include "cli/payload_options.h"

#include "cli/image_options.h"

namespace ainic {

Option add_payload_options(Command& command, PayloadRequest& request) {
  const Option bundle =
      command.option("--bundle", request.bundle, "The bundle to take (else the one that fits the host)")
          .value_name("B");
  command.flag("--from-host", request.from_host, "Take the host's own provider, if it loads in the image")
      .excludes(bundle);
  add_repository_option(command, request.repository);
  command.option("--keyring", request.keyring, "Require a signature by one of these keys (else the vendor's is tried)")
      .value_name("FILE");
  return bundle;
}

}  // namespace ainic
