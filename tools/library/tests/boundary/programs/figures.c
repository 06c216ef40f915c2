/* Plays events whose figures are easy to get wrong. Run as: figures LIBRARY. */
#include <dlfcn.h>
#include <granum_tool.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *library;
static uint64_t id;

#define CALL(name, ...) ((__typeof__(kokkosp_##name) *)dlsym(library, "kokkosp_" #name))(__VA_ARGS__)

static void *end_copy(void *unused) { return CALL(end_deep_copy), NULL; }
static void *end_kernel(void *unused) { return CALL(end_parallel_for, id), NULL; }

static void elsewhere(void *(*end)(void *)) {
  pthread_t other;
  pthread_create(&other, NULL, end, NULL);
  pthread_join(other, NULL);
}

int main(int argc, char **argv) {
  granum_space host = {"Host"}, cuda = {"Cuda"};
  usleep(300000);
  library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!library) return puts(dlerror()), 1;
  CALL(init_library, 0, GRANUM_INTERFACE_VERSION, 0, NULL);

  CALL(push_profile_region, "step");
  CALL(begin_deep_copy, host, "to", (void *)8, host, "from", (void *)16, 1);
  elsewhere(end_copy);
  for (int i = 0; i < 3; ++i) {
    CALL(begin_parallel_for, "moved", 1, &id);
    elsewhere(end_kernel);
    CALL(begin_parallel_for, "after", 1, &id);
    CALL(end_parallel_for, id);
  }
  CALL(profile_event, "ended");
  CALL(pop_profile_region);

  CALL(begin_deep_copy, cuda, "queued", (void *)8, host, "from", (void *)16, 1 << 30);
  CALL(end_deep_copy);
  CALL(begin_deep_copy, cuda, "awaited", (void *)8, host, "from", (void *)16, 64);
  CALL(begin_fence, "Kokkos::deep_copy: post copy fence", 0x02000000, &id);
  CALL(end_fence, id);
  CALL(end_deep_copy);

  CALL(allocate_data, host, "Kokkos::OpenMP::scratch_mem", (void *)4096, 1000);
  CALL(allocate_data, cuda, "Kokkos::InternalScratchSpace", (void *)4096, 1000);
  CALL(allocate_data, host, "scratch of the program's", (void *)8192, 24);
  CALL(finalize_library);
}
