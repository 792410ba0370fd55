#pragma once

#include <functional>

#include "check/image_judge.h"
#include "fleet/assessment.h"

namespace ainic {

/// The command that puts a bundle into the image, given the options that choose it.
using SwapCommand = std::function<std::string(const Strings& options)>;

/// The image's variables meet names that nodes with the same traits need not share: of NICs, interfaces and other
/// vendors' devices. So only in a fleet that was surveyed with these rules does a sample stand for its group.
NodeRules image_rules(const ImageJudge& judge);

/// Adds to each group what is wrong between it and the image, and finds the bundle that serves the most nodes.
void judge_image_on_fleet(const ImageJudge& judge, const SwapCommand& swap_command, Assessment& assessment);

}  // namespace ainic
