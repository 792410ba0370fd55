#include "cli/probe_options.h"

#include "probe/engines.h"

namespace ainic {

void add_probe_options(Command& command, ProbeRequest& request) {
  command.option("--device", request.devices, "Probe this RDMA device, of any vendor, in place of the AINICs")
      .value_name("NAME")
      .one_at_a_time();
  command
      .option("--probe-timeout", request.stage_seconds,
              "How long a stage of the probe may take (" + std::to_string(request.stage_seconds) + ")")
      .value_name("SECONDS");
}

Option add_engine_option(Command& command, std::string& engine) {
  return command.option("--engine", engine, "What starts the image (the first of these that can)")
      .value_name("NAME")
      .one_of(engine_names());
}

}  // namespace ainic
