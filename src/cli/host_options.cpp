#include "cli/host_options.h"

#include "host/snapshot.h"

namespace ainic {

void HostOptions::add_to(Command& command) {
  const Option from_snapshot =
      command.option("--host", snapshot, "The host as a snapshot, from 'ainic host --json'").value_name("SNAPSHOT");
  command.option("--root", root, "The host as a folder that holds its sys, proc and dev")
      .value_name("DIR")
      .excludes(from_snapshot);
}

HostFacts HostOptions::load(HostDepth depth) const {
  if (!root.empty()) return read_host_folder(root);
  if (snapshot.empty()) return read_this_host(depth);
  HostFacts host = read_snapshot(snapshot);
  // The job will run under the user's filter, whichever one the snapshot was taken under.
  if (const auto filter = environment_variable("NCCL_IB_HCA")) select_devices(host, filter);
  return host;
}

Strings HostOptions::arguments() const {
  if (!root.empty()) return {"--root", root};
  if (!snapshot.empty()) return {"--host", snapshot};
  return {};
}

}  // namespace ainic
