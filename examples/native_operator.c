/* An operator in C. native_operator.py builds, loads and uses it. */
#include <headrace/operator.h>
#include <stdio.h>

static int shape(headrace_call* call) {
  const headrace_tensor* in = &call->inputs[0];
  if (in->dtype != HEADRACE_UINT8 || in->ndim != 3) {
    snprintf(call->message, sizeof(call->message), "it takes uint8 images with 3 axes.");
    return 1;
  }
  call->outputs[0].shape[2] = 1;
  return 0;
}

static int run(headrace_call* call) {
  const uint8_t* in = call->inputs[0].data;
  uint8_t* out = call->outputs[0].data;
  const int64_t channels = call->inputs[0].shape[2], pixels = headrace_count(&call->outputs[0]);
  const double level = call->arguments[0];
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    int bright = 0;
    for (int64_t channel = 0; channel < channels; ++channel) bright |= *in++ >= level;
    out[pixel] = bright ? 255 : 0;
  }
  return 0;
}

static const headrace_argument arguments[] = {
    {.name = "level", .dtype = HEADRACE_FLOAT, .default_value = 128},
};

static const headrace_operator operators[] = {{
    .name = "bright_mask",
    .doc = "Give 255 where any channel reaches `level`, and 0 elsewhere.",
    .num_inputs = 1,
    .num_outputs = 1,
    .arguments = arguments,
    .num_arguments = 1,
    .shape = shape,
    .run = run,
}};

HEADRACE_PLUGIN(operators);
