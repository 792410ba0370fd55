#pragma once

#include "fleet/launcher.h"

namespace ainic {

/// Asks the scheduler for the nodes. Throws when it cannot be asked, or there are none.
std::unique_ptr<Launcher> make_launcher(const Cluster& cluster);

/// For one node alone. With no `via`: through Slurm if that knows the node, and else through ssh.
std::unique_ptr<Launcher> make_node_launcher(const std::string& node, std::optional<Cluster::Via> via,
                                             Cluster settings);

}  // namespace ainic
