/* Operators of your own for headrace, in C or in anything that can export a C symbol.
 *
 * Describe them in an array, name it with HEADRACE_PLUGIN, and build a shared library:
 *
 *   cc -shared -fPIC -O2 -I<headrace.sysconfig.get_include_dir()> mine.c -o libmine.so
 *
 * There is nothing to link to. headrace.plugin_manager.load_library makes each one fn.<name>.
 */
#ifndef HEADRACE_OPERATOR_H
#define HEADRACE_OPERATOR_H

#include <stdint.h>

/* Changes with any struct below. A library built for another version is refused. */
#define HEADRACE_ABI_VERSION 1

#define HEADRACE_MAX_NDIM 8

/* The values are those of types.DALIDataType. */
enum {
  HEADRACE_UINT8,
  HEADRACE_UINT16,
  HEADRACE_UINT32,
  HEADRACE_UINT64,
  HEADRACE_INT8,
  HEADRACE_INT16,
  HEADRACE_INT32,
  HEADRACE_INT64,
  HEADRACE_FLOAT16,
  HEADRACE_FLOAT,
  HEADRACE_FLOAT64,
  HEADRACE_BOOL
};

/* One sample of an input or an output: row-major with no gaps, and possibly empty. */
typedef struct headrace_tensor {
  void* data; /* null in the shape function; never write to an input's */
  int64_t shape[HEADRACE_MAX_NDIM];
  int32_t ndim;
  int32_t dtype;
  char layout[16]; /* a letter for each axis, such as "HWC", or empty */
} headrace_tensor;

/* Valid until the function returns. */
typedef struct headrace_call {
  const headrace_tensor* inputs;
  headrace_tensor* outputs;
  const double* arguments; /* this sample's, in the order of their declaration */
  uint64_t seed;           /* of a random operator: this sample's own, whatever the threads */
  char message[256];       /* on failure, say why */
} headrace_call;

/* Returns 0 on success. Anything else fails the sample, and the user sees the message. */
typedef int (*headrace_function)(headrace_call* call);

/* Users give a constant, or a node with a value for each sample. An array is an input instead. */
typedef struct headrace_argument {
  const char* name;
  int32_t dtype;    /* HEADRACE_FLOAT, HEADRACE_INT64 or HEADRACE_BOOL */
  int32_t required; /* if 0, it has the default value */
  double default_value;
} headrace_argument;

typedef struct headrace_operator {
  const char* name;
  const char* doc;     /* may be null */
  int32_t num_inputs;  /* 1 to 64 */
  int32_t num_outputs; /* 1 to 64 */
  const headrace_argument* arguments;
  int32_t num_arguments;
  int32_t random; /* if not 0, it takes a `seed` argument too, and calls have a seed */

  /* Checks one sample's inputs and describes its outputs, which start as copies of the first
   * input's description. Type, rank and layout must be alike for the whole batch; a layout that
   * does not fit the rank is dropped. It holds up planning, so keep it quick. May be null. */
  headrace_function shape;

  /* Fills one sample's outputs, unless they are all empty. It runs on many threads at once,
   * without Python's lock, and its results must depend on the call alone. */
  headrace_function run;
} headrace_operator;

typedef struct headrace_plugin_info {
  int32_t abi_version; /* first in every version */
  int32_t num_operators;
  const headrace_operator* operators;
} headrace_plugin_info;

#ifdef __cplusplus
#define HEADRACE_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define HEADRACE_EXPORT __attribute__((visibility("default")))
#endif

/* Once in a library, at file scope. `operators` is an array of headrace_operator. */
#define HEADRACE_PLUGIN(operators)                               \
  HEADRACE_EXPORT const headrace_plugin_info headrace_plugin = { \
      HEADRACE_ABI_VERSION, (int32_t)(sizeof(operators) / sizeof((operators)[0])), (operators)}

/* The number of elements. */
static inline int64_t headrace_count(const headrace_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) count *= tensor->shape[axis];
  return count;
}

#endif
