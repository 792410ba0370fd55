#pragma once

#include "fleet/changes.h"
#include "fleet/fleet.h"

namespace ainic {

/// The bundle that would serve the most nodes.
struct BundleChoice {
  std::string bundle;
  std::size_t nodes = 0;
};

/// All that `ainic fleet` has found. Its text, JSON, page and metrics are views of this.
struct Assessment {
  Fleet fleet;
  bool strict = false;
  std::optional<std::vector<FleetChange>> changes;
  std::string image;  ///< Empty when none was judged.
  std::optional<BundleChoice> best_bundle;

  Verdict verdict_of(const NodeGroup& group) const { return ainic::verdict_of(group.findings, strict); }
  Strings nodes_with(Verdict verdict) const;

  /// What the groups share is said once, with the nodes in its evidence.
  Findings findings() const;
};

/// Fills in `changes`, and notes the earlier snapshots that could not be read.
void compare_with(const Fleet& earlier, Assessment& assessment);

/// For `sbatch --exclude`. A name that Slurm could not have is left out, since it would change the list's meaning.
std::string slurm_list(Strings names);

}  // namespace ainic
