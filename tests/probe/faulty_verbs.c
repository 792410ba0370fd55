// A stand-in for a broken provider: the real libibverbs, with the faults that FAULTS lists as DEVICE:FAULT.
// NCCL_IBVERBS_LIB names it.
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(dlopen("libibverbs.so.1", RTLD_NOW), #function))

static int has_fault(const struct ibv_device* device, const char* fault) {
  char entry[128];
  snprintf(entry, sizeof entry, "%s:%s", device->name, fault);
  const char* faults = getenv("FAULTS");
  return faults != NULL && strstr(faults, entry) != NULL;
}

struct ibv_context* ibv_open_device(struct ibv_device* device) {
  if (has_fault(device, "open-crashes")) raise(SIGSEGV);
  if (has_fault(device, "open-hangs")) pause();
  if (has_fault(device, "open-exits")) {
    fputs("giving \033[31mup", stderr);
    _exit(0);
  }
  return REAL(ibv_open_device)(device);
}

struct ibv_qp* ibv_create_qp(struct ibv_pd* domain, struct ibv_qp_init_attr* attributes) {
  if (has_fault(domain->context->device, "qp-aborts")) abort();
  return REAL(ibv_create_qp)(domain, attributes);
}

struct ibv_mr* ibv_reg_mr_iova2(struct ibv_pd* domain, void* address, size_t size, uint64_t iova, unsigned access) {
  // Writes then complete, but land in memory that nobody reads.
  if (has_fault(domain->context->device, "loses-data")) address = valloc(size + 4096) + (uintptr_t)address % 4096;
  if (has_fault(domain->context->device, "refuses-gpu") && size >= 1 << 20) {
    errno = EINVAL;
    return NULL;
  }
  return REAL(ibv_reg_mr_iova2)(domain, address, size, iova, access);
}
