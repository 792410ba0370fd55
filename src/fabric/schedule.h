#pragma once

#include <functional>

#include "fabric/blame.h"

namespace ainic::fabric {

inline constexpr std::size_t most_ring_rounds = 3, most_follow_up_rounds = 8;

/// On each rail, every NIC writes to the next node's: so it sends once and receives once, with different partners.
std::vector<Round> ring_rounds(const Facts& facts);

/// On each rail, every NIC writes to every other.
std::vector<Round> all_pairs_rounds(const Facts& facts);

/// Gives each NIC that is neither cleared nor guilty a new partner, a cleared one if it can be had, and repeats what
/// was slow between cleared ones. Empty when nothing more can be learnt.
Round follow_up_round(const Facts& facts, const Inference& inference);

/// From each rail to the next, between NICs that are known to work.
Round cross_rail_round(const Facts& facts, const Inference& inference);

/// Runs a round. It may give a node a problem, and leaves out the trials that this cut short.
using Measure = std::function<std::vector<Measurement>(const Round&)>;

/// The ring or all pairs, then the follow-ups, then the round across rails. Adds their measurements to `facts`.
void investigate(Facts& facts, const Plan& plan, const Measure& measure);

}  // namespace ainic::fabric
