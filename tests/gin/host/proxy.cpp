#include "proxy.h"

#include <algorithm>
#include <bit>

namespace ainic::simulator {

Proxy::Proxy(const Communicator& communicator, void* set, Loop loop)
    : plugin_(communicator.plugin),
      group_(communicator.group),
      set_(set),
      loop_(loop),
      depth_(abi::requests_per_receive * communicator.properties.max_receives) {
  if (!std::has_single_bit(depth_)) throw std::runtime_error("the queue depth is no power of two");
}

Lane& Proxy::lane(int context, int peer, std::vector<Operation> operations) {
  return lanes_.emplace_back(Lane{context, peer, std::move(operations), 0, 0, 0, std::vector<void*>(depth_)});
}

void Proxy::test(Lane& lane) {
  for (auto i = lane.consumed; i < lane.issued; ++i) {
    void*& request = lane.requests[i & (depth_ - 1)];
    if (request) {
      int done = 0;
      if (const auto result = plugin_->test(group_, request, &done); result != Result::success) require(result, "test");
      if (!done && loop_ == Loop::host_rma) return;
      if (!done) continue;
      request = nullptr;
      if (on_done) on_done(lane.operations[i % lane.operations.size()]);
    }
    if (i == lane.consumed) ++lane.consumed;
  }
}

void Proxy::issue(Lane& lane) {
  const std::size_t most = loop_ == Loop::single ? 1 : loop_ == Loop::batch ? 32 : depth_;
  const auto end = std::min({lane.produced, lane.consumed + depth_, lane.issued + most});
  for (; lane.issued < end; ++lane.issued) {
    const auto& operation = lane.operations[lane.issued % lane.operations.size()];
    void*& request = lane.requests[lane.issued & (depth_ - 1)];
    const bool more = loop_ == Loop::batch && lane.issued + 1 < end;
    const auto result = plugin_.issue(set_, lane.context, lane.peer, operation, more, &request);
    if (result != Result::success) require(result, "an operation");
    if (!request && operation.kind != Operation::flush) throw std::runtime_error("an operation gave no request");
  }
}

bool Proxy::pass() {
  bool idle = true;
  const auto progress = [&] {
    if (plugin_->progress && loop_ != Loop::host_rma) require(plugin_->progress(set_), "progress");
  };
  for (auto& lane : lanes_) {
    test(lane);
    issue(lane);
    idle = idle && lane.consumed == lane.produced;
    if (plugin_.version() == 13) progress();  // At least as often as 2.30.4, which calls it after each context.
  }
  if (plugin_.version() > 13) progress();
  return idle;
}

}  // namespace ainic::simulator
