/* A tool that counts kernels and their items. It loads into Granum and Kokkos alike.
 *
 *     cc -shared -fPIC -I tools-api/include examples/c-tool/count.c -o libcount.so
 *     GRANUM_TOOLS=./libcount.so PROGRAM
 */
#include <granum_tool.h>
#include <inttypes.h>
#include <stdio.h>

/* Granum calls a tool from one thread at a time, so these need no lock. */
static uint64_t kernels, items, next_items;

/* Counting needs no wait for the GPU. */
void kokkosp_request_tool_settings(uint32_t count, granum_settings *settings) {
  if (count > 0) settings->requires_global_fencing = false;
}

/* Only Granum makes this call. */
void granum_v1_describe_kernel(const granum_v1_kernel *kernel) {
  next_items = kernel->rank > 0;
  for (uint32_t axis = 0; axis < kernel->rank; ++axis) next_items *= kernel->extents[axis];
}

static void begin(uint64_t *id) {
  *id = ++kernels;
  items += next_items;
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) { begin(id); }
void kokkosp_begin_parallel_reduce(const char *label, uint32_t device, uint64_t *id) { begin(id); }
void kokkosp_begin_parallel_scan(const char *label, uint32_t device, uint64_t *id) { begin(id); }

void kokkosp_finalize_library(void) {
  fprintf(stderr, "count: %" PRIu64 " kernels over %" PRIu64 " known items\n", kernels, items);
}
