/* Makes the tuning calls as a Kokkos built with tuning does, with its faults.
 * Run as: tuned LIBRARY SCENARIO. It prints what it was last given. */
#include <dlfcn.h>
#include <granum_tool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPENMP = 0x01000001, CUDA = 0x02000001 };

static void *library;
static granum_variable_value kernel_name, nothing;

#define CALL(name, ...)                                                   \
  do {                                                                    \
    __typeof__(kokkosp_##name) *found = dlsym(library, "kokkosp_" #name); \
    if (found) found(__VA_ARGS__);                                        \
  } while (0)

static granum_variable_value declare(bool is_output, const char *name, granum_variable_info info) {
  static size_t ids;
  granum_variable_value value;
  value.id = ++ids;
  if (is_output) CALL(declare_output_type, name, value.id, &info);
  else CALL(declare_input_type, name, value.id, &info);
  return value;
}

static granum_variable_value input(const char *name, uint32_t type, uint32_t category) {
  granum_variable_info info;
  info.value_type = type, info.category = category, info.quantity = GRANUM_UNBOUNDED;
  return declare(false, name, info);
}

static granum_variable_value fraction(const char *name) {
  granum_variable_info info = {GRANUM_DOUBLE, GRANUM_INTERVAL, GRANUM_RANGE};
  info.candidates.range = (granum_value_range){{.real = 0}, {.real = .999}, {.real = .999 / 15}, 1, 1};
  granum_variable_value output = declare(true, name, info);
  output.value.real = 0;
  return output;
}

static granum_variable_value side(int axis) {
  char name[8192];
  snprintf(name, sizeof name, "%s_tile_size_%d", getenv("LABEL") ? getenv("LABEL") : "k", axis);
  return fraction(name);
}

/* The inner context ends twice, and the outer never. */
static void kernel(uint32_t device, size_t count, granum_variable_value *outputs, void (*run)(void *)) {
  uint64_t id;
  CALL(begin_parallel_for, "k", device, &id);
  CALL(begin_context, 1);
  CALL(begin_context, 2);
  CALL(request_values, 2, 1, &kernel_name, count, outputs);
  for (size_t i = 0; i < count; ++i)
    if (!(outputs[i].value.real > 0 && outputs[i].value.real < .999)) exit(3);
  run(outputs);
  CALL(end_parallel_for, id);
  CALL(end_context, 2, nothing);
  CALL(end_context, 2, nothing);
  CALL(end_context, 0, nothing);
}

/* Each list is the powers of two below what is left of the budget. */
static void print_tile(const granum_variable_value *fractions, int rank, int budget) {
  for (int axis = 0; axis < rank; ++axis) {
    int listed = 0;
    while (1 << listed < budget) ++listed;
    if (!listed) exit(4);
    int side = 1 << (int)(listed * fractions[axis].value.real);
    if (axis == 2 && side > 64) exit(5);
    printf("%d%c", side, axis + 1 < rank ? 'x' : '\n');
    budget /= side;
  }
}

static void host_tile(void *outputs) { print_tile(outputs, 2, 1024), usleep(300); }
static void device_tile(void *outputs) { print_tile(outputs, 3, 768), usleep(300); }

static void host_team(void *outputs) {
  printf("%d\n", 16 >> (int)(5 * ((granum_variable_value *)outputs)[1].value.real));
  usleep(300);
}

/* The best is "radix" for small inputs and "merge" for large ones, always with a depth of 12. */
static void variables(void) {
  char(*names)[64] = malloc(3 * 64);
  strcpy(names[0], "heap"), strcpy(names[1], "radix"), strcpy(names[2], "merge");
  granum_variable_info info = {GRANUM_STRING, GRANUM_CATEGORICAL, GRANUM_SET, {.set = {3, names}}};
  granum_variable_value outputs[3] = {declare(true, "sort", info)};
  free(memset(names, 'x', 3 * 64));
  info = (granum_variable_info){GRANUM_INT64, GRANUM_RATIO, GRANUM_RANGE};
  info.candidates.range = (granum_value_range){{0}, {20}, {4}, 1, 1};
  outputs[1] = declare(true, "depth", info);
  info.quantity = GRANUM_UNBOUNDED;
  outputs[2] = declare(true, "unbounded", info);
  strcpy(outputs[0].value.text, "heap"), outputs[1].value.integer = 4, outputs[2].value.integer = 77;

  granum_variable_value inputs[] = {input("n", GRANUM_INT64, GRANUM_RATIO),
                                    input("score", GRANUM_DOUBLE, GRANUM_RATIO), kernel_name};
  inputs[1].value.real = 0;
  for (int i = 0; i < 200; ++i) {
    /* The outputs keep the last answer, the goal stays active, and so does a stale kernel name. */
    inputs[0].value.integer = i % 2 ? 1000000 + i : 900 + i;
    sprintf(inputs[2].value.text, "stale %d", i);
    CALL(begin_context, 1);
    CALL(declare_optimization_goal, 1, (granum_goal){inputs[1].id, GRANUM_MAXIMISE});
    CALL(request_values, 1, 3, inputs, 3, outputs);
    long depth = outputs[1].value.integer;
    if (depth <= 0 || depth >= 20 || depth % 4) exit(3);
    inputs[1].value.real = 40 - labs(depth - 12) - 9 * !!strcmp(outputs[0].value.text, i % 2 ? "merge" : "radix");
    CALL(end_context, 1, inputs[1]);
    printf("%s %ld %ld\n", outputs[0].value.text, depth, (long)outputs[2].value.integer);
  }
}

int main(int argc, char **argv) {
  library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!library) return puts(dlerror()), 1;
  CALL(init_library, 0, GRANUM_INTERFACE_VERSION, 0, NULL);
  kernel_name = input("kokkos.kernel_name", GRANUM_STRING, GRANUM_CATEGORICAL);
  strcpy(kernel_name.value.text, "k");
  if (*getenv("VERSION")) CALL(declare_metadata, "Kokkos Version", getenv("VERSION"));
  granum_variable_value tile[] = {side(0), side(1), side(2)};
  granum_variable_value team[] = {fraction("k_vector_length"), fraction("k_team_size")};
  for (int i = 0; i < 40; ++i) {
    if (!strcmp(argv[2], "host-tile")) kernel(OPENMP, 2, tile, host_tile);
    if (!strcmp(argv[2], "device-tile")) kernel(CUDA, 3, tile, device_tile);
    if (!strcmp(argv[2], "host-team")) kernel(OPENMP, 2, team, host_team);
  }
  if (!strcmp(argv[2], "variables")) variables();
  CALL(finalize_library);
}
