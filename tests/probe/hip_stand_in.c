// A stand-in for HIP, with one GPU whose memory is the host's and cannot be exported.
#include <stdint.h>
#include <stdlib.h>

int hipGetDeviceCount(int* count) {
  *count = 1;
  return 0;
}

int hipSetDevice(int device) { return device == 0 ? 0 : 101; }

int hipMalloc(void** memory, size_t size) { return posix_memalign(memory, 4096, size); }

int hsa_amd_portable_export_dmabuf(const void* memory, size_t size, int* fd, uint64_t* offset) { return 4097; }
