// A stand-in for libibverbs that joins the threads of one process. It does its work late, in random amounts, and
// holds callers to every limit and key, which Soft-RoCE does not. It also takes any mappable file as a dma-buf.

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <utility>

#include "stand_in_device.h"

namespace ainic::stand_in {

const std::uint32_t message_limit = 1 << 16;

namespace {

struct Region : ibv_mr {
  std::uint64_t iova;
  unsigned access;
  bool mapped;
};

struct Work {
  ibv_send_wr request;
  ibv_sge piece;
  std::string inlined;
};

struct Pair : ibv_qp {
  ibv_qp_cap capacity;
  std::uint32_t peer = 0;
  std::deque<Work> waiting;
  std::uint32_t occupied = 0;  ///< An entry is free only once a completion at or after it has been polled.
  std::uint32_t unreported = 0;
};

struct Queue : ibv_cq {
  Pair* pair = nullptr;
  std::deque<std::pair<ibv_wc, std::uint32_t>> completions;
};

std::mutex mutex;
std::map<std::uint32_t, Region*> regions;
std::map<std::uint32_t, Pair*> pairs;
std::uint32_t last_number = 0;
std::minstd_rand dice;

char* reach(const ibv_pd* domain, std::uint32_t key, std::uint64_t address, std::uint64_t size, unsigned access) {
  const auto found = regions.find(key);
  if (found == regions.end()) return nullptr;
  const Region& region = *found->second;
  const bool inside = address >= region.iova && address + size <= region.iova + region.length;
  if (region.pd != domain || !inside || (region.access & access) != access) return nullptr;
  return static_cast<char*>(region.addr) + (address - region.iova);
}

ibv_wc_status execute(const Pair& pair, Work& work) {
  if (pair.state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
  const auto peer = pairs.find(pair.peer);
  if (peer == pairs.end() || peer->second->peer != pair.qp_num) return IBV_WC_RETRY_EXC_ERR;
  const auto& request = work.request;
  const auto size = work.piece.length;
  if (size > message_limit) return IBV_WC_LOC_LEN_ERR;
  const bool writes = request.opcode == IBV_WR_RDMA_WRITE;
  char* local = request.send_flags & IBV_SEND_INLINE
                    ? work.inlined.data()
                    : reach(pair.pd, work.piece.lkey, work.piece.addr, size, writes ? 0 : IBV_ACCESS_LOCAL_WRITE);
  if (!local) return IBV_WC_LOC_PROT_ERR;

  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    const auto& add = request.wr.atomic;
    char* word = reach(peer->second->pd, add.rkey, add.remote_addr, 8, IBV_ACCESS_REMOTE_ATOMIC);
    if (!word || size != 8 || add.remote_addr % 8 != 0) return IBV_WC_REM_ACCESS_ERR;
    const auto old = __atomic_fetch_add(reinterpret_cast<std::uint64_t*>(word), add.compare_add, __ATOMIC_RELEASE);
    std::memcpy(local, &old, sizeof old);
    return IBV_WC_SUCCESS;
  }
  char* remote = reach(peer->second->pd, request.wr.rdma.rkey, request.wr.rdma.remote_addr, size,
                       writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ);
  if (!remote) return IBV_WC_REM_ACCESS_ERR;
  std::memmove(writes ? remote : local, writes ? local : remote, size);
  return IBV_WC_SUCCESS;
}

ibv_mr* add_region(ibv_pd* domain, void* bytes, std::size_t size, std::uint64_t iova, unsigned access, bool mapped) {
  const std::lock_guard lock(mutex);
  const auto key = ++last_number;
  return regions[key] = new Region{{domain->context, domain, bytes, size, 0, key, key}, iova, access, mapped};
}

}  // namespace

int post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused) {
  const std::lock_guard lock(mutex);
  auto& pair = *static_cast<Pair*>(handle);
  for (*refused = first; *refused; *refused = (*refused)->next) {
    Work work{**refused, *(*refused)->sg_list};
    if (pair.state < IBV_QPS_RTS) return EINVAL;
    if (pair.occupied == pair.capacity.max_send_wr) return ENOMEM;
    if (work.request.send_flags & IBV_SEND_INLINE) {
      if (work.request.opcode != IBV_WR_RDMA_WRITE || work.piece.length > pair.capacity.max_inline_data) return EINVAL;
      work.inlined.resize(work.piece.length);
      std::memcpy(work.inlined.data(), reinterpret_cast<const char*>(work.piece.addr), work.piece.length);
    }
    ++pair.occupied;
    pair.waiting.push_back(std::move(work));
  }
  return 0;
}

int poll_cq(ibv_cq* handle, int most, ibv_wc* completions) {
  const std::lock_guard lock(mutex);
  auto& queue = *static_cast<Queue*>(handle);
  auto& pair = *queue.pair;
  for (auto turns = dice() % 3 * (dice() % 12); turns > 0 && !pair.waiting.empty(); --turns) {
    auto& work = pair.waiting.front();
    const auto status = execute(pair, work);
    ++pair.unreported;
    if (status != IBV_WC_SUCCESS) pair.state = IBV_QPS_ERR;
    if (status != IBV_WC_SUCCESS || work.request.send_flags & IBV_SEND_SIGNALED) {
      queue.completions.push_back({{work.request.wr_id, status}, std::exchange(pair.unreported, 0)});
    }
    pair.waiting.pop_front();
  }
  if (std::ssize(queue.completions) > queue.cqe) return -1;
  int count = 0;
  for (; count < most && !queue.completions.empty(); queue.completions.pop_front()) {
    completions[count++] = queue.completions.front().first;
    pair.occupied -= queue.completions.front().second;
  }
  return count;
}

extern "C" {

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* address, size_t size, uint64_t iova, unsigned access) {
  return add_region(domain, address, size, iova, access, false);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, uint64_t offset, size_t size, uint64_t iova, int fd, int access) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  return bytes == MAP_FAILED ? nullptr : add_region(domain, bytes, size, iova, access, true);
}

int ibv_dereg_mr(ibv_mr* handle) {
  const std::lock_guard lock(mutex);
  auto* region = static_cast<Region*>(handle);
  if (region->mapped) munmap(region->addr, region->length);
  regions.erase(region->lkey);
  delete region;
  return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int depth, void*, ibv_comp_channel*, int) {
  return new Queue{{.context = context, .cqe = depth}};
}

int ibv_destroy_cq(ibv_cq* handle) {
  if (static_cast<Queue*>(handle)->pair) return EBUSY;
  delete static_cast<Queue*>(handle);
  return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wish) {
  const std::lock_guard lock(mutex);
  auto* pair = new Pair{{.context = domain->context, .pd = domain, .send_cq = wish->send_cq, .qp_num = ++last_number},
                        wish->cap};
  return pairs[pair->qp_num] = static_cast<Queue*>(wish->send_cq)->pair = pair;
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask) {
  const std::lock_guard lock(mutex);
  if (attributes->qp_state != handle->state + 1) return EINVAL;
  handle->state = attributes->qp_state;
  if (mask & IBV_QP_DEST_QPN) static_cast<Pair*>(handle)->peer = attributes->dest_qp_num;
  return 0;
}

int ibv_destroy_qp(ibv_qp* handle) {
  const std::lock_guard lock(mutex);
  static_cast<Queue*>(handle->send_cq)->pair = nullptr;
  pairs.erase(handle->qp_num);
  delete static_cast<Pair*>(handle);
  return 0;
}
}

}  // namespace ainic::stand_in
