#pragma once

#include "probe/facts.h"

namespace ainic {

/// A line for each device, and the limits that they reported.
std::string describe_probes(const DeviceProbes& probes);

}  // namespace ainic
