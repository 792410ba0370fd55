#pragma once

#include <atomic>
#include <cstdint>

/// libverbs-spy.so passes every call on to libibverbs, or to the library that AINIC_SPY_TARGET names, and counts it.
/// NCCL_IBVERBS_LIB puts it under the plugin.
namespace ainic::spy {

struct ProcessCounts {
  std::atomic<long> calls, enumerations, live_objects;
};

struct ThreadCounts {
  std::uint64_t doorbells, work_requests, inlined, atomics, polls, completions;
  unsigned last_access;
  int last_read_depth, device_read_depth, last_traffic_class;
  int calls_until_failure;  ///< When positive, counts down the set-up calls that can fail; the last one does.
  bool refuse_posts;
};

}  // namespace ainic::spy

extern "C" ainic::spy::ProcessCounts* spy_process_counts();
extern "C" ainic::spy::ThreadCounts* spy_thread_counts();
