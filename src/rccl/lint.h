#pragma once

#include "host/facts.h"
#include "rccl/installation.h"
#include "report/finding.h"

namespace ainic {

/// What is wrong with these variables for this RCCL on this host. What the host or the image does not show is left
/// unjudged. `swap_command` is the fix for a libionic that falls short.
Findings lint_rccl(const RcclInstallation& installation, const HostFacts& host, const Environment& variables,
                   const std::string& swap_command);

/// The same, as part of `check`. The variables of `shell` may or may not reach a container of the image, so what is
/// wrong with them alone is no more than a warning, and an error whose variable they override is undecided.
Findings judge_rccl(const RcclInstallation& installation, const HostFacts& host, const Environment& shell,
                    const std::string& swap_command);

}  // namespace ainic
