#include "probe/rules.h"

#include <fmt/core.h>

#include <algorithm>

namespace ainic {
namespace {

constexpr const char* stage_actions[] = {"loading libibverbs",          "listing the devices",
                                         "opening the device",          "allocating a protection domain",
                                         "creating a completion queue", "registering memory",
                                         "choosing the port's GID",     "creating a queue pair",
                                         "writing to itself",           "registering GPU memory",
                                         "closing the device",          "ending"};

std::string stage_words(Stage stage) {
  return fmt::format("at stage {} ({})", name_of(stage), stage_actions[static_cast<int>(stage)]);
}

std::string fix_for(Stage stage, const std::string& remedy) {
  switch (stage) {
    case Stage::load:
      return "apt install libibverbs1   # or rdma-core, in the image";
    case Stage::open:
      return "docker run --device /dev/infiniband ...   # if the device is passed, look at 'dmesg' on the host";
    case Stage::completion_queue:
    case Stage::memory:
    case Stage::queue_pair:
      return "ulimit -l unlimited   # or --ulimit memlock=-1; if it is, look at 'dmesg' on the host";
    case Stage::port:
      return "ainic host   # shows ports and GIDs; a container needs --network host to see them";
    default:
      return remedy;
  }
}

/// Devices of which the same can be said share a finding, and those with the same cause a line of its evidence.
class ProbeFindings {
public:
  explicit ProbeFindings(std::size_t devices) : devices_(devices) {}

  /// In the finding's message, {} stands for "2 of 8 devices".
  void add(const DeviceProbe& probe, Finding finding, const std::string& cause) {
    auto group = std::ranges::find(groups_, finding.message, [](const Group& known) { return known.finding.message; });
    if (group == groups_.end()) group = groups_.insert(group, {std::move(finding)});
    ++group->devices;
    auto same = std::ranges::find(group->causes, cause, &Cause::text);
    if (same == group->causes.end()) same = group->causes.insert(same, {cause});
    same->devices.push_back(probe.name);
    for (const auto& message : probe.messages) {
      if (std::ranges::count(group->messages, message) == 0) group->messages.push_back(message);
    }
  }

  Findings finish() {
    Findings findings;
    for (auto& [finding, devices, causes, messages] : groups_) {
      finding.message =
          fmt::format(fmt::runtime(finding.message), fmt::format("{} of {}", devices, count_of(devices_, "device")));
      for (const auto& cause : causes) finding.evidence.push_back(join(cause.devices, ", ") + ": " + cause.text);
      finding.evidence.insert(finding.evidence.end(), messages.begin(), messages.end());
      findings.push_back(std::move(finding));
    }
    return findings;
  }

private:
  struct Cause {
    std::string text;
    Strings devices;
  };
  struct Group {
    Finding finding;
    std::size_t devices = 0;
    std::vector<Cause> causes;
    Strings messages;
  };

  std::size_t devices_;
  std::vector<Group> groups_;
};

void judge_ending(const DeviceProbe& probe, bool none_listed, const std::string& remedy, ProbeFindings& findings) {
  const std::string where = stage_words(probe.stage);
  // By then the NIC has done all that a job in host memory asks of it.
  const Severity severity = probe.stage == Stage::gpu ? Severity::warning : Severity::error;
  const std::string provider_fix = probe.stage == Stage::gpu ? "rocminfo   # does ROCm work at all?" : remedy;
  if (!probe.signal.empty()) {
    findings.add(probe, {"probe-crashed", severity, "the probe of {} crashed " + where, {}, provider_fix},
                 probe.signal);
  } else if (probe.hung) {
    findings.add(probe,
                 {"probe-hung", severity, "the probe of {} hung " + where, {}, "sudo dmesg | tail   # on the host"},
                 "stopped at the time limit, which --probe-timeout sets");
  } else if (probe.is_unlisted()) {
    findings.add(probe,
                 {none_listed ? "none-listed" : "fewer-listed",
                  Severity::error,
                  none_listed ? "libibverbs lists none of the devices, so RCCL would fall back to TCP"
                              : "libibverbs does not list {}, so a job would run without them",
                  {},
                  remedy},
                 fmt::format("{} lists {}", probe.library, probe.listed.empty() ? "none" : join(probe.listed, ", ")));
  } else if (probe.stage != Stage::done) {
    findings.add(probe, {"probe-failed", severity, "the probe of {} failed " + where, {}, fix_for(probe.stage, remedy)},
                 probe.error);
  }
}

}  // namespace

Findings judge_probes(const DeviceProbes& probes, const std::string& remedy) {
  ProbeFindings findings(probes.size());
  const bool none_listed = std::ranges::all_of(probes, &DeviceProbe::is_unlisted);
  for (const auto& probe : probes) {
    judge_ending(probe, none_listed, remedy, findings);
    if (!probe.loopback_error.empty()) {
      findings.add(probe,
                   {"loopback-failed",
                    Severity::warning,
                    "an RDMA write to itself failed on {}; loopback can fail on an AINIC that reaches other nodes",
                    {},
                    "srun -N2 --ntasks-per-node=1 ainic fabric"},
                   probe.loopback_error);
    }
    if (!probe.gpu_error.empty()) {
      findings.add(probe,
                   {"gpu-memory-failed",
                    Severity::warning,
                    "GPU memory cannot be registered with {}, so data would be copied through the host's",
                    {},
                    "sudo modprobe ib_peer_mem   # on the host"},
                   probe.gpu_error);
    } else if (probe.gpu_memory == "dma-buf") {
      findings.add(probe,
                   {"gpu-memory-by-dmabuf",
                    Severity::note,
                    "GPU memory registers with {} only as a dma-buf",
                    {},
                    "export NCCL_DMABUF_ENABLE=1"},
                   "refused by its address");
    }
  }
  return findings.finish();
}

}  // namespace ainic
