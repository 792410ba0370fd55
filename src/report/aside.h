#pragma once

#include "report/finding.h"

namespace ainic {

/// On standard error, worst first, for a command whose standard output belongs to a shell or a job.
void tell_findings(const Findings& findings);

}  // namespace ainic
