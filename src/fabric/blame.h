#pragma once

#include <array>
#include <map>
#include <vector>

#include "fabric/facts.h"

namespace ainic::fabric {

/// A NIC is judged as a sender and as a receiver, since a fault may show in one direction alone.
enum Side : std::size_t { sending, receiving };

inline Side opposite(Side side) { return side == sending ? receiving : sending; }
inline Trial trial_of(std::size_t nic, Side side, std::size_t partner) {
  return side == sending ? Trial{nic, partner} : Trial{partner, nic};
}

/// Who is behind the bad trials. A good trial clears its sender's sending and its receiver's receiving. A NIC is guilty
/// when one of its sides is not cleared, and was bad with two partners that are.
class Blame {
public:
  /// `outcomes` says of each trial whether it was good. A bad one across two rails counts only if a good one has shown
  /// that there is such a route.
  Blame(const Facts& facts, const std::map<Trial, bool>& outcomes);

  bool is_cleared(std::size_t nic, Side side) const { return cleared_[side][nic]; }
  bool is_guilty(std::size_t nic) const { return guilty_[nic]; }

  /// The bad trials within a rail that no guilty NIC explains:
  std::vector<Trial> on_the_way;  ///< both ends are cleared, so the fault lies between them;
  std::vector<Trial> unresolved;  ///< it may lie at an end.

private:
  std::array<std::vector<bool>, 2> cleared_;
  std::vector<bool> guilty_;
};

/// All the measurements of one trial. It failed if any of them did, and is as fast as the best.
struct Path {
  const Measurement* telling = nullptr;  ///< The one that failed, or else the fastest.
  int tries = 0;

  bool failed() const { return !telling->failure.empty(); }
  /// Only writes that were all acknowledged have a bandwidth. They found a route, whatever became of their data.
  bool has_route() const { return !failed() || telling->gbps > 0; }
};

/// What can be concluded from the facts, which must outlive it and stay as they are.
struct Inference {
  Inference(const Facts& facts, double slow_below);

  std::map<Trial, Path> paths;
  std::vector<double> best_gbps;  ///< For each NIC.
  double reference_gbps;          ///< What a good NIC reaches: the upper quartile of those.
  Blame reach;                    ///< For failures.
  Blame speed;                    ///< For slowness, among the trials that did not fail.

  bool is_guilty(std::size_t nic) const { return reach.is_guilty(nic) || speed.is_guilty(nic); }
};

/// The value at this share of the way from least to most, rounding upwards; 0 when there are none.
double quantile(std::vector<double> values, double share);

}  // namespace ainic::fabric
