#include "probe/probe_table.h"

#include <fmt/core.h>

#include "report/report.h"

namespace ainic {
namespace {

std::string outcome_of(const DeviceProbe& probe) {
  if (probe.is_unlisted()) return "not listed";
  if (probe.stage != Stage::done) {
    return fmt::format("{} at stage {}",
                       probe.hung             ? "hung"
                       : probe.signal.empty() ? "failed"
                                              : probe.signal,
                       name_of(probe.stage));
  }
  return fmt::format("loopback {}; GID {} ({}); MTU {}; GPU memory: {}",
                     probe.loopback_verified ? "verified" : "failed", probe.gid_index.value_or(-1), probe.gid,
                     probe.mtu.value_or(0), probe.gpu_memory);
}

std::string describe_limits(const DeviceLimits& limits) {
  constexpr std::uint64_t boundless = std::uint64_t{1} << 60;
  return fmt::format("{} QPs of depth {}; {} CQs of depth {}; {} MRs of {}; {} SRQs; {} reads in flight; {}atomics",
                     limits.queue_pairs, limits.send_depth, limits.completion_queues, limits.completion_depth,
                     limits.memory_regions,
                     limits.region_bytes >= boundless ? "any size" : human_size(limits.region_bytes),
                     limits.shared_receive_queues, limits.reads_in_flight, limits.atomics ? "" : "no ");
}

}  // namespace

std::string describe_probes(const DeviceProbes& probes) {
  std::vector<Strings> rows;
  std::optional<DeviceLimits> shown;
  for (const auto& probe : probes) {
    rows.push_back({probe.name, outcome_of(probe)});
    if (!probe.limits || probe.limits == shown) continue;
    rows.push_back({"", "limits: " + describe_limits(*probe.limits)});
    shown = probe.limits;
  }
  return render_table(rows);
}

}  // namespace ainic
