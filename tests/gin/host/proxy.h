#pragma once

#include "communicator.h"

namespace ainic::simulator {

enum class Loop {
  single,    ///< Up to RCCL 2.30.7: one new operation for each peer in a pass.
  batch,     ///< Later: up to 32, all but the last flagged.
  host_rma,  ///< Tests only the oldest request, issues all that it may, and never calls `progress`.
};

/// The queue that a GPU fills for one context and peer.
struct Lane {
  int context = 0;
  int peer = 0;
  std::vector<Operation> operations;  ///< Taken round and round.
  std::size_t produced = 0, issued = 0, consumed = 0;
  std::vector<void*> requests;  ///< Null once done.
};

/// RCCL's progress thread.
class Proxy {
public:
  Proxy(const Communicator& communicator, void* set, Loop loop);

  Lane& lane(int context, int peer, std::vector<Operation> operations);
  /// Throws at the first error, which in RCCL ends the thread. True when all that was produced is done.
  bool pass();

  std::function<void(const Operation&)> on_done;

private:
  void test(Lane& lane);
  void issue(Lane& lane);

  const Plugin& plugin_;
  void *group_, *set_;
  Loop loop_;
  std::size_t depth_;
  std::list<Lane> lanes_;
};

}  // namespace ainic::simulator
