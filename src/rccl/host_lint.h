#pragma once

#include "base/process.h"
#include "host/facts.h"
#include "report/finding.h"

namespace ainic {

/// The variables that name things of the host: devices, GID index, interface and traffic class.
Findings lint_against_host(const HostFacts& host, const Environment& variables);

}  // namespace ainic
