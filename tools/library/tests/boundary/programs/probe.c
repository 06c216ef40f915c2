/* A tool with no locks that writes each call to NAME.log, and FAULT where a promise is broken. */
#include <granum_tool.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REGION, FENCE, COPY, FOR, REDUCE, SCAN };

static FILE *file;
static volatile int is_inside;
static bool has_finished;
static void (*fence)(uint32_t);
static struct { int kind; uint64_t id; } stack[512];
static int depth, kernels;
static uint64_t count;

static void fault(const char *what) { fprintf(file, "FAULT %s\n", what); }

static void say(const char *format, ...) {
  if (is_inside++) fault("entered twice at once");
  if (has_finished) fault("called after the finish");
  va_list arguments;
  va_start(arguments, format);
  vfprintf(file, format, arguments);
  va_end(arguments);
  fputc('\n', file);
  if (++count % 64 == 0) sched_yield();
  --is_inside;
}

/* The ids hold an address, so no other tool has the same ones. */
static uint64_t push(int kind) {
  if (kind >= FOR && kernels++) fault("two kernels are open");
  stack[depth].kind = kind;
  return stack[depth++].id = kind == REGION || kind == COPY ? 0 : (uintptr_t)&depth << 8 ^ count;
}

static void pop(int kind, uint64_t id) {
  kernels -= kind >= FOR;
  if (depth == 0) fault("an end with no begin");
  else if (stack[--depth].kind != kind || stack[depth].id != id) fault("the wrong end");
}

void kokkosp_init_library(int position, uint64_t version, uint32_t n, granum_device_info *devices) {
  file = fopen(NAME ".log", "a");
  setvbuf(file, NULL, _IOLBF, 0);
  say("init %d %" PRIu64 " %u", position, version, n);
}

void kokkosp_request_tool_settings(uint32_t n, granum_settings *settings) {
  say("settings %u %d", n, settings->requires_global_fencing);
#ifdef NO_FENCES
  settings->requires_global_fencing = false;
#endif
}

#ifdef ACTIONS_BY_POINTER
void by_pointer(uint32_t, granum_actions *) __asm__("kokkosp_provide_tool_programming_interface");
void by_pointer(uint32_t n, granum_actions *actions) { fence = actions->fence, say("actions %u", n); }
#else
void kokkosp_provide_tool_programming_interface(uint32_t n, granum_actions actions) {
  fence = actions.fence, say("actions %u", n);
}
#endif

void kokkosp_parse_args(int argc, char **argv) {
  if (argc < 1 || argv[argc]) fault("the arguments are malformed");
  for (int i = 1; i < argc; ++i) say("argument %s", argv[i]), argv[i][0] = '!';
}

void kokkosp_print_help(char *program) { say("help"); }

void kokkosp_declare_metadata(const char *key, const char *value) {
  if (strncmp(key, "granum.", 7)) say("metadata %s=%s", key, value);
}

void kokkosp_finalize_library(void) {
  if (depth) fault("something is open at the finish");
  say("finalize");
  has_finished = true;
}

#define PAIR(suffix, word, kind)                                                  \
  void kokkosp_begin_##suffix(const char *label, uint32_t device, uint64_t *id) { \
    if (*id) fault("an id is not preset");                                        \
    say("begin " word " %s @%x", label, device);                                  \
    *id = push(kind);                                                             \
  }                                                                               \
  void kokkosp_end_##suffix(uint64_t id) { say("end " word), pop(kind, id); }

PAIR(parallel_for, "for", FOR)
PAIR(parallel_reduce, "reduce", REDUCE)
PAIR(parallel_scan, "scan", SCAN)
PAIR(fence, "fence", FENCE)

void kokkosp_push_profile_region(const char *label) { say("push %s", label), push(REGION); }
void kokkosp_pop_profile_region(void) { say("pop"), pop(REGION, 0); }

void kokkosp_create_profile_section(const char *label, uint32_t *id) {
  say("create %s", label), *id = 700 + strlen(label);
}
void kokkosp_start_profile_section(uint32_t id) { say("start %u", id); }
void kokkosp_stop_profile_section(uint32_t id) { say("stop %u", id); }
void kokkosp_destroy_profile_section(uint32_t id) { say("destroy %u", id); }

void kokkosp_profile_event(const char *label) {
  if (!strcmp(label, "fence")) ++is_inside, fence(0), --is_inside;
  say("mark %s", label);
  if (!strcmp(label, "exit")) exit(7);
}

void kokkosp_allocate_data(granum_space space, const char *label, const void *at, uint64_t bytes) {
  say("allocate %s:%s %" PRIu64, space.name, label, bytes);
}

void kokkosp_deallocate_data(granum_space space, const char *label, const void *at, uint64_t bytes) {
  say("free %s:%s %" PRIu64, space.name, label, bytes);
}

void kokkosp_begin_deep_copy(granum_space to_space, const char *to_label, const void *to,
                             granum_space space, const char *label, const void *from, uint64_t n) {
  say("begin copy %s:%s <- %s:%s %" PRIu64, to_space.name, to_label, space.name, label, n);
  push(COPY);
}

void kokkosp_end_deep_copy(void) { say("end copy"), pop(COPY, 0); }
