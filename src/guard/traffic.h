#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "host/counters.h"
#include "host/facts.h"
#include "report/report.h"

namespace ainic {

/// The counters of a host's RDMA devices, from now on.
class TrafficMeter {
public:
  TrafficMeter(const HostFacts& host, fs::path root);

  /// Adds what has been counted since, as a table and under "nics", and a warning for each sign of trouble.
  /// `expects_traffic` says that the job's log shows connections over RDMA.
  void add_to(Report& report, bool expects_traffic) const;

private:
  fs::path root_;
  std::vector<std::pair<std::string, DeviceCounters>> before_;
};

}  // namespace ainic
