/* A tool that opens the next one in KOKKOS_TOOLS_LIBS, and passes it every other parallel_for. */
#include <dlfcn.h>
#include <granum_tool.h>
#include <stdlib.h>
#include <string.h>

static void *child;
static unsigned calls;

#define CHILD(name) ((__typeof__(name) *)dlsym(child, #name))

void kokkosp_init_library(int position, uint64_t version, uint32_t n, granum_device_info *devices) {
  char *entry = strtok(strdup(getenv("KOKKOS_TOOLS_LIBS")), ";");
  for (int i = 0; i <= position; ++i) entry = strtok(NULL, ";");
  child = dlopen(entry, RTLD_NOW | RTLD_GLOBAL);
  CHILD(kokkosp_init_library)(position + 1, version, n, devices);
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  if (++calls % 2) CHILD(kokkosp_begin_parallel_for)(label, device, id);
}

void kokkosp_end_parallel_for(uint64_t id) {
  if (calls % 2) CHILD(kokkosp_end_parallel_for)(id);
}

void kokkosp_finalize_library(void) { CHILD(kokkosp_finalize_library)(); }
