// Preloaded into ibv_devices, this opens libionic by name as RCCL does, and says which build it got and how many copies
// the process then has. Link it with -nostdlib, so that it asks for no version of glibc.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int count_copy(struct dl_phdr_info* library, size_t size, void* copies) {
  *(int*)copies += strstr(library->dlpi_name, "libionic") != NULL;
  return 0;
}

__attribute__((destructor)) static void open_by_name(void) {
  if (strcmp(program_invocation_short_name, "ibv_devices") != 0) return;
  void* library = dlopen("libionic.so", RTLD_NOW);
  if (!library) library = dlopen("libionic.so.1", RTLD_NOW);
  const char* (*version)(void) = library ? dlsym(library, "ionic_dv_sample_version") : NULL;
  int copies = 0;
  dl_iterate_phdr(count_copy, &copies);
  printf("by name: %s, copies: %d\n", version ? version() : library ? "upstream" : "none", copies);
}
