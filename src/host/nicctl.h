#pragma once

#include "host/facts.h"

namespace ainic {

/// Adds QoS and DCQCN settings from the vendor's nicctl, where that is on PATH. It is only ever asked to show.
void ask_nicctl(HostFacts& host);

/// What `nicctl show qos` printed. Returns whether it told of any device.
bool apply_nicctl_qos(std::string_view output, std::vector<HostDevice>& devices);

/// What `nicctl show dcqcn` printed.
void apply_nicctl_dcqcn(std::string_view output, std::vector<HostDevice>& devices);

}  // namespace ainic
