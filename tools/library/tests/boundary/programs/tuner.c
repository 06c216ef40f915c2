/* A tuner with no locks, which picks every output's last candidate, or PICK if that is set.
 * It logs to tuner.log, with FAULT for anything that Kokkos would not do. */
#include <granum_tool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *out;
static size_t depth, goals[64];

void kokkosp_init_library(int position, uint64_t version, uint32_t count, granum_device_info *devices) {
  out = fopen("tuner.log", "w");
}

void kokkosp_finalize_library(void) {
  if (depth) fputs("FAULT: a context is open\n", out);
  fclose(out);
}

void kokkosp_declare_input_type(const char *name, size_t id, granum_variable_info *info) {
  info->tool_data = strdup(name);
}

void kokkosp_declare_output_type(const char *name, size_t id, granum_variable_info *info) {
  info->tool_data = strdup(name);
  fprintf(out, "declare %s\n", name);
}

void kokkosp_begin_context(size_t context) {
  if (context != ++depth) fputs("FAULT: the id is not the depth\n", out);
  goals[depth] = 0;
}

void kokkosp_declare_optimization_goal(size_t context, granum_goal goal) {
  goals[context] = goal.id;
  fprintf(out, "goal %s\n", goal.direction == GRANUM_MAXIMISE ? "highest" : "lowest");
}

void kokkosp_request_values(size_t context, size_t input_count, const granum_variable_value *inputs,
                            size_t output_count, granum_variable_value *outputs) {
  fprintf(out, "request %zu", context);
  for (size_t i = 0; i < input_count; ++i) {
    const char *name = inputs[i].info->tool_data;
    if (inputs[i].info->value_type == GRANUM_INT64) fprintf(out, " %s=%ld", name, (long)inputs[i].value.integer);
    else if (strcmp(name, "granum.variant")) fprintf(out, " %s", inputs[i].value.text);
  }
  fputc('\n', out);
  for (size_t i = 0; i < output_count; ++i) {
    const granum_variable_info *info = outputs[i].info;
    const granum_value_set *set = &info->candidates.set;
    if (getenv("PICK")) outputs[i].value.integer = atol(getenv("PICK"));
    else if (info->quantity == GRANUM_RANGE) outputs[i].value = info->candidates.range.upper;
    else if (info->value_type == GRANUM_STRING) memcpy(outputs[i].value.text, (char *)set->values + 64 * (set->size - 1), 64);
    else outputs[i].value.integer = ((int64_t *)set->values)[set->size - 1];
  }
}

void kokkosp_end_context(size_t context, granum_variable_value figure) {
  if (context != depth--) fputs("FAULT: contexts do not nest\n", out);
  if (figure.id != goals[context]) fputs("FAULT: the figure is not the goal\n", out);
  if (figure.info) fprintf(out, "figure %g\n", figure.value.real);
}
