// The devices of the two stand-ins for libibverbs: two active RoCE ports and one that is down.

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "stand_in_device.h"

#undef ibv_query_port

extern "C" {

ibv_device** ibv_get_device_list(int* count) {
  static ibv_device devices[3];
  static ibv_device* list[]{&devices[2], &devices[0], &devices[1], nullptr};
  for (int i = 0; i < 3; ++i) std::snprintf(devices[i].name, sizeof devices[i].name, "stand_in%d", i);
  for (auto& device : devices) std::snprintf(device.ibdev_path, sizeof device.ibdev_path, "/nonexistent");
  *count = 3;
  return list;
}

ibv_context* ibv_open_device(ibv_device* device) {
  auto* context = new ibv_context{device};
  context->ops.post_send = ainic::stand_in::post_send;
  context->ops.poll_cq = ainic::stand_in::poll_cq;
  return context;
}

int ibv_close_device(ibv_context* context) {
  delete context;
  return 0;
}

int ibv_query_device(ibv_context*, ibv_device_attr* limits) {
  *limits = {.max_qp = 4096, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16, .phys_port_cnt = 1};
  return 0;
}

int ibv_query_port(ibv_context* context, uint8_t, _compat_ibv_port_attr* attributes) {
  *reinterpret_cast<ibv_port_attr*>(attributes) = {
      .state = std::strcmp(context->device->name, "stand_in2") == 0 ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
      .active_mtu = IBV_MTU_4096,
      .gid_tbl_len = 1,
      .max_msg_sz = ainic::stand_in::message_limit,
      .active_width = 2,
      .active_speed = 128,
      .link_layer = IBV_LINK_LAYER_ETHERNET};
  return 0;
}

int _ibv_query_gid_ex(ibv_context*, uint32_t, uint32_t index, ibv_gid_entry* entry, uint32_t, size_t) {
  *entry = {.gid = {.raw = {0x20, 0x01, 0x0d, 0xb8}}, .gid_index = index, .gid_type = IBV_GID_TYPE_ROCE_V2};
  return 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context}; }

int ibv_dealloc_pd(ibv_pd* domain) {
  delete domain;
  return 0;
}

const char* ibv_wc_status_str(ibv_wc_status status) {
  return status == IBV_WC_RETRY_EXC_ERR ? "transport retry counter exceeded" : "access error";
}
}
