#include "spy.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#undef ibv_query_port

namespace {

ainic::spy::ProcessCounts process;
[[gnu::tls_model("initial-exec")]] thread_local ainic::spy::ThreadCounts counts;

template <typename Function>
Function* forward(Function*, const char* name) {
  static void* const target = [] {
    const char* named = std::getenv("AINIC_SPY_TARGET");
    void* handle = dlopen(named ? named : "libibverbs.so.1", RTLD_NOW);
    if (!handle) std::fprintf(stderr, "%s\n", dlerror()), std::abort();
    return handle;
  }();
  ++process.calls;
  return reinterpret_cast<Function*>(dlsym(target, name));
}

#define REAL(function) forward(&(function), #function)

bool fails_now() {
  if (counts.calls_until_failure <= 0 || --counts.calls_until_failure > 0) return false;
  errno = EIO;
  return true;
}

template <typename Object, typename... Parameters, typename... Arguments>
Object* create(Object* (*function)(Parameters...), Arguments... arguments) {
  Object* made = fails_now() ? nullptr : function(arguments...);
  if (made) ++process.live_objects;
  return made;
}

/// An object that refuses to go, being still in use, stays counted.
int destroyed(int code) {
  if (code == 0) --process.live_objects;
  return code;
}

/// A provider's own entry points, which the spy replaces in each context.
struct Provider {
  std::atomic<ibv_device*> device;
  decltype(ibv_context_ops::post_send) post_send;
  decltype(ibv_context_ops::poll_cq) poll_cq;
} providers[256];
std::atomic<int> provider_count;

Provider* provider_of(const ibv_context* context) {
  for (int i = 0; i < provider_count; ++i) {
    if (providers[i].device == context->device) return &providers[i];
  }
  return nullptr;
}

int counted_post(ibv_qp* pair, ibv_send_wr* first, ibv_send_wr** refused) {
  if (counts.refuse_posts) return EIO;
  ++counts.doorbells;
  for (const auto* request = first; request; request = request->next) {
    ++counts.work_requests;
    counts.inlined += (request->send_flags & IBV_SEND_INLINE) != 0;
    counts.atomics += request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
  }
  return provider_of(pair->context)->post_send(pair, first, refused);
}

int counted_poll(ibv_cq* queue, int most, ibv_wc* completions) {
  const int count = provider_of(queue->context)->poll_cq(queue, most, completions);
  ++counts.polls;
  if (count > 0) counts.completions += count;
  return count;
}

}  // namespace

extern "C" {

ainic::spy::ProcessCounts* spy_process_counts() { return &process; }
ainic::spy::ThreadCounts* spy_thread_counts() { return &counts; }

ibv_device** ibv_get_device_list(int* count) {
  ++process.enumerations;
  return REAL(ibv_get_device_list)(count);
}

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = create(REAL(ibv_open_device), device);
  if (!context) return nullptr;
  if (!provider_of(context)) {
    auto& provider = providers[provider_count++];
    provider.post_send = context->ops.post_send;
    provider.poll_cq = context->ops.poll_cq;
    provider.device = device;
  }
  context->ops.post_send = counted_post;
  context->ops.poll_cq = counted_poll;
  return context;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* limits) {
  const int code = fails_now() ? EIO : REAL(ibv_query_device)(context, limits);
  counts.device_read_depth = limits->max_qp_init_rd_atom;
  return code;
}

int ibv_query_port(ibv_context* context, uint8_t port, _compat_ibv_port_attr* attributes) {
  return fails_now() ? EIO : REAL(ibv_query_port)(context, port, attributes);
}

int _ibv_query_gid_ex(ibv_context* context, uint32_t port, uint32_t index, ibv_gid_entry* entry, uint32_t flags,
                      size_t size) {
  static auto* const real = REAL(_ibv_query_gid_ex);
  ++process.calls;
  return real(context, port, index, entry, flags, size);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* address, size_t size, uint64_t iova, unsigned access) {
  counts.last_access = access;
  return create(REAL(ibv_reg_mr_iova2), domain, address, size, iova, access);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, uint64_t offset, size_t size, uint64_t iova, int fd, int access) {
  return create(REAL(ibv_reg_dmabuf_mr), domain, offset, size, iova, fd, access);
}

ibv_cq* ibv_create_cq(ibv_context* context, int depth, void* cookie, ibv_comp_channel* channel, int vector) {
  return create(REAL(ibv_create_cq), context, depth, cookie, channel, vector);
}

int ibv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask) {
  if (mask & IBV_QP_MAX_QP_RD_ATOMIC) counts.last_read_depth = attributes->max_rd_atomic;
  if (mask & IBV_QP_AV) counts.last_traffic_class = attributes->ah_attr.grh.traffic_class;
  return fails_now() ? EIO : REAL(ibv_modify_qp)(pair, attributes, mask);
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return create(REAL(ibv_alloc_pd), context); }
ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wish) { return create(REAL(ibv_create_qp), domain, wish); }
int ibv_close_device(ibv_context* context) { return destroyed(REAL(ibv_close_device)(context)); }
int ibv_dealloc_pd(ibv_pd* domain) { return destroyed(REAL(ibv_dealloc_pd)(domain)); }
int ibv_dereg_mr(ibv_mr* region) { return destroyed(REAL(ibv_dereg_mr)(region)); }
int ibv_destroy_cq(ibv_cq* queue) { return destroyed(REAL(ibv_destroy_cq)(queue)); }
int ibv_destroy_qp(ibv_qp* pair) { return destroyed(REAL(ibv_destroy_qp)(pair)); }
const char* ibv_wc_status_str(ibv_wc_status status) { return REAL(ibv_wc_status_str)(status); }
}
