#pragma once

#include "log/diagnosis.h"
#include "report/report.h"

namespace ainic {

Report log_report(const Diagnosis& diagnosis);

}  // namespace ainic
