#pragma once

#include <string>

#include "rccl/advice.h"
#include "report/report.h"

namespace ainic {

/// The variables that count as the user's own: on the running system, those of its rccl.conf files too.
Environment users_variables(const RcclInstallation& installation);

/// The advised variables, with the backends that RCCL will choose under them and what is still wrong.
/// Its `body` is the variables in `format`, ready to use, and its `headline` the prediction.
Report environment_report(const AdviceRequest& request, const std::string& format, const RcclInstallation& installation,
                          const HostFacts& host, const std::string& swap_command);

/// The verdict on a file of variables ("-" for standard input), or with no name on our own environment.
Report environment_check(const std::string& file, const RcclInstallation& installation, const HostFacts& host,
                         const std::string& swap_command);

}  // namespace ainic
