#pragma once

#include "fabric/rules.h"
#include "report/report.h"

namespace ainic::fabric {

Report report_of(const Judgement& judgement);

/// One page, with a heat map of nodes by rails.
std::string page_of(const Judgement& judgement, const Report& report);

/// Tables with their heads, which both views show.
std::vector<Strings> rail_table(const Judgement& judgement);
/// Every pair if there are no more than `most`, and else that many of the worst.
std::vector<Strings> pair_table(const Judgement& judgement, std::size_t most);

}  // namespace ainic::fabric
