#include "host/rules.h"

#include <fmt/core.h>

#include "host/nic_rules.h"

namespace ainic {
namespace {

using Devices = std::vector<const HostDevice*>;

/// RDMA pins every buffer that it registers, and a training job registers gigabytes.
constexpr std::int64_t least_memlock = std::int64_t{1} << 30;

Strings idle_evidence(const HostFacts& host) {
  Strings evidence;
  for (const auto& [pci, driver] : host.idle_functions) {
    evidence.push_back(pci + ": " + (driver.empty() ? "no driver is bound" : "bound to " + driver));
  }
  return evidence;
}

Findings judge_absence(const HostFacts& host) {
  Finding none{.id = "no-devices", .message = "there is no AINIC RDMA device"};
  for (const auto& other : host.other_devices) {
    none.evidence.push_back(fmt::format("{} is not an AINIC: its PCI vendor is {:#06x}, not {:#06x}", other.name,
                                        other.vendor_id, pensando_vendor_id));
  }
  if (host.idle_functions.empty()) {
    none.message += "; if this is a login node, take a snapshot on a compute node and pass it with --host";
    none.fix = snapshot_command;
    return {none};
  }
  none.fix = "sudo modprobe -a ionic ionic_rdma";
  return {{.id = "driver-not-loaded",
           .message = fmt::format("the ionic RDMA driver is not running the host's {}",
                                  count_of(host.idle_functions.size(), "AINIC PCI function")),
           .evidence = idle_evidence(host),
           .fix = none.fix},
          none};
}

void judge_selection(const HostFacts& host, const Devices& selected, Findings& findings) {
  if (selected.size() == host.devices.size()) return;
  Strings left_out;
  for (const auto& device : host.devices) {
    if (!device.selected) left_out.push_back(device.name);
  }
  const Strings evidence{"NCCL_IB_HCA=" + host.hca_filter.value_or(""), "left out: " + join(left_out, ", ")};
  if (selected.empty()) {
    findings.push_back(
        {"none-selected", Severity::error, "NCCL_IB_HCA leaves out every AINIC", evidence, "unset NCCL_IB_HCA"});
  } else {
    findings.push_back({"nics-left-out", Severity::note,
                        fmt::format("not judged: {} that NCCL_IB_HCA leaves out", count_of(left_out.size(), "NIC")),
                        evidence});
  }
}

void judge_system(const HostFacts& host, Findings& findings) {
  if (!host.idle_functions.empty()) {
    // Not an error: a Pensando card that serves the front-end network looks just the same.
    findings.push_back({"nic-without-rdma", Severity::warning,
                        fmt::format("no RDMA device on {}; harmless if that is the front-end network",
                                    count_of(host.idle_functions.size(), "Pensando PCI function")),
                        idle_evidence(host), "sudo dmesg | grep ionic"});
  }
  if (host.memlock && *host.memlock != memlock_unlimited && *host.memlock < least_memlock) {
    findings.push_back({"memlock-low",
                        Severity::warning,
                        "the limit on locked memory is too low for RDMA here; the limit inside a job may differ",
                        {"memlock: " + human_size(*host.memlock)},
                        "ulimit -l unlimited   # or, for a container: --ulimit memlock=-1"});
  }
  if (host.peer_memory == false && host.dmabuf == true) {
    findings.push_back({"gpudirect-needs-dmabuf",
                        Severity::note,
                        "the kernel has no peer memory client, so NICs reach GPU memory only through dma-buf",
                        {},
                        "export NCCL_DMABUF_ENABLE=1"});
  } else if (host.peer_memory == false) {
    findings.push_back({"gpudirect-missing",
                        Severity::warning,
                        "NICs may not reach GPU memory, and data would be copied through the host's",
                        {"the kernel has no peer memory client",
                         host.dmabuf ? "it was built without CONFIG_DMABUF_MOVE_NOTIFY or CONFIG_PCI_P2PDMA"
                                     : "its configuration, which tells whether dma-buf would do, is not in /boot"},
                        "sudo modprobe ib_peer_mem"});
  }
  if (!host.nicctl_problem.empty()) {
    findings.push_back({"qos-unread",
                        Severity::note,
                        "nicctl did not show the QoS settings, so they are not judged",
                        {"nicctl show qos: " + host.nicctl_problem},
                        "sudo ainic host"});
  }
}

}  // namespace

Findings judge_host(const HostFacts& host) {
  if (host.devices.empty()) return judge_absence(host);
  const Devices selected = selected_devices(host);
  Findings findings;
  judge_selection(host, selected, findings);
  append(findings, judge_nics(selected));
  judge_system(host, findings);
  return findings;
}

}  // namespace ainic
