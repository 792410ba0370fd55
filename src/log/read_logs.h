#pragma once

#include "base/text.h"
#include "log/job_facts.h"

namespace ainic {

/// Reads files, folders with all that is below them, and "-" for standard input, as the logs of one job.
/// Throws when a path is missing, or when none of it is text that can be read.
JobFacts read_logs(const Strings& paths);

}  // namespace ainic
