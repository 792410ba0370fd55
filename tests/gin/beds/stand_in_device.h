#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

/// What each stand-in adds to stand_in_device.cpp, besides its queues and regions.
namespace ainic::stand_in {

extern const std::uint32_t message_limit;
int post_send(ibv_qp* pair, ibv_send_wr* first, ibv_send_wr** refused);
int poll_cq(ibv_cq* queue, int most, ibv_wc* completions);

}  // namespace ainic::stand_in
