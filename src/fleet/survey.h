#pragma once

#include <filesystem>

#include "fleet/fleet.h"
#include "fleet/launcher.h"

// The ways to get a fleet. In each, our own NCCL_IB_HCA selects the NICs, if it is set, and a folder that is named as
// `save_in` gets each node's snapshot as NAME.json.

namespace ainic {

/// Files, and folders of *.json files. One that is no snapshot becomes an unknown node.
Fleet survey_snapshots(const Strings& paths, const std::filesystem::path& save_in = {}, const NodeRules& rules = {});

Fleet survey_cluster(Launcher& launcher, const std::filesystem::path& save_in = {}, const NodeRules& rules = {});

/// The facts of a launcher's only node. Throws when they cannot be had.
HostFacts fetch_host(Launcher& launcher);

}  // namespace ainic
