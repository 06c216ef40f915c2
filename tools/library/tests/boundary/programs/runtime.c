/* Calls a tool library as Kokkos does, in ways that a Kokkos program cannot be made to on demand.
 * Run as: runtime LIBRARY SCENARIO. */
#include <dlfcn.h>
#include <granum_tool.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPENMP = 0x01000001, CUDA = 0x02000001 };

static void *library;

#define CALL(name, ...)                                                    \
  do {                                                                     \
    __typeof__(kokkosp_##name) *found = dlsym(library, "kokkosp_" #name); \
    if (found) found(__VA_ARGS__);                                         \
  } while (0)

#define PAIR(name, label, device)           \
  do {                                      \
    uint64_t id = 0;                        \
    CALL(begin_##name, label, device, &id); \
    CALL(end_##name, id);                   \
  } while (0)

/* As in Kokkos, what follows the name is uninitialised, and a long one is not terminated. */
static granum_space space(const char *name) {
  granum_space space;
  memcpy(space.name, name, strlen(name) < 63 ? strlen(name) + 1 : 63);
  return space;
}

static void fence(uint32_t device) { puts("fenced"); }

static void start(void) {
  granum_settings settings;
  granum_actions actions;
  settings.requires_global_fencing = true;
  actions.fence = fence;
  CALL(init_library, 0, GRANUM_INTERFACE_VERSION, 0, NULL);
  CALL(request_tool_settings, 1, &settings);
  CALL(provide_tool_programming_interface, 1, actions);
}

static void finish(void) { CALL(finalize_library); }

static void *steps(void *unused) {
  for (int i = 0; i < 100; ++i) {
    CALL(push_profile_region, "round");
    PAIR(parallel_for, "step", OPENMP);
    CALL(pop_profile_region);
  }
  return NULL;
}

static void everything(void) {
  char *arguments[] = {"program", "one", "two", NULL};
  uint32_t section;
  CALL(print_help, "program");
  CALL(parse_args, 3, arguments);
  CALL(parse_args, 3, arguments);
  CALL(declare_metadata, "colour", "green");
  CALL(create_profile_section, "io", &section);
  CALL(start_profile_section, section);
  CALL(push_profile_region, "solve");
  CALL(allocate_data, space("Cuda"), "x", (void *)4096, 80);
  CALL(begin_deep_copy, space("Cuda"), "x", (void *)4096, space("Host"), "y", NULL, 80);
  PAIR(fence, "copy", CUDA);
  CALL(end_deep_copy);
  PAIR(fence, "Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence", CUDA);
  PAIR(parallel_for, "fill", CUDA);
  PAIR(parallel_reduce, "sum", OPENMP);
  PAIR(parallel_scan, "offsets", 1);
  CALL(profile_event, "fence");
  CALL(deallocate_data, space("Cuda"), "x", (void *)4096, 80);
  CALL(pop_profile_region);
  CALL(stop_profile_section, section);
  CALL(destroy_profile_section, section);
}

/* Leaves `step` with 100 calls in a round, and one outside. */
static void careless(void) {
  uint64_t id = 0;
  CALL(pop_profile_region);
  CALL(end_parallel_for, 12345);
  CALL(end_deep_copy);
  CALL(stop_profile_section, 99);
  CALL(deallocate_data, space("Host"), NULL, (void *)8, 8);
  CALL(push_profile_region, "throwing");
  CALL(begin_parallel_for, "throws", OPENMP, &id);
  CALL(begin_deep_copy, space("Host"), "a", NULL, space("Host"), "b", NULL, 8);
  CALL(pop_profile_region);
  id = 0;
  CALL(begin_parallel_reduce, "step", OPENMP, &id);
  CALL(end_parallel_scan, id);
  steps(NULL);
  CALL(push_profile_region, "never popped");
  finish();
  steps(NULL);
}

static void labels(void) {
  char long_name[100] = {0};
  memset(long_name, 's', 99);
  PAIR(parallel_for, "caf\xe9 \xff", OPENMP);
  PAIR(parallel_for, "=\"a\"\n\x1b[31m</script>\xf0\x9f\x8c\xbe", OPENMP);
  PAIR(parallel_for, "", OPENMP);
  CALL(allocate_data, space(long_name), "\xff", (void *)8, 8);
}

static void threads(void) {
  pthread_t all[8];
  for (int i = 0; i < 8; ++i) pthread_create(&all[i], NULL, steps, NULL);
  for (int i = 0; i < 8; ++i) pthread_join(all[i], NULL);
}

static void forks(void) {
  int status;
  if (fork() == 0) steps(NULL), finish(), exit(0);
  if (wait(&status) < 0 || status) exit(1);
  steps(NULL);
}

static void in_exit_handler(void) { steps(NULL), finish(); }

int main(int argc, char **argv) {
  const char *scenario = argv[2];
  /* Handlers run newest first, so this one follows any that the library registers. */
  if (!strcmp(scenario, "exit-handler")) atexit(in_exit_handler);
  library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!library) return puts(dlerror()), 1;
  start();
  if (!strcmp(scenario, "exit-handler") || !strcmp(scenario, "unfinished")) return steps(NULL), 0;
  if (!strcmp(scenario, "everything")) everything();
  if (!strcmp(scenario, "careless")) careless();
  if (!strcmp(scenario, "labels")) labels();
  if (!strcmp(scenario, "threads")) threads();
  if (!strcmp(scenario, "forks")) forks();
  finish();
}
