#pragma once

#include "probe/facts.h"
#include "report/finding.h"

namespace ainic {

/// `remedy` is the command that gives the system a provider that fits, or empty where that is not the cure.
Findings judge_probes(const DeviceProbes& probes, const std::string& remedy);

}  // namespace ainic
