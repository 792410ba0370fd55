#pragma once

#include "host/facts.h"
#include "report/finding.h"

namespace ainic {

/// An error means that a NIC cannot be used; what only slows a job, or is unsupported, is a warning.
/// NICs that NCCL_IB_HCA leaves out are not judged.
Findings judge_host(const HostFacts& host);

/// What a user on a login node types to get a compute node's facts.
inline constexpr const char* snapshot_command = "srun -N1 ainic host --json > host.json";

}  // namespace ainic
