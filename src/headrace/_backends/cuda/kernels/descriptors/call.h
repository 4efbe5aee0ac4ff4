// One sample of a primitive that is a step of its own: native/core/call.h, for the GPU.
#pragma once

#include "descriptors/tensor.h"

namespace hr {

// All tensors are row-major with no gaps and no slack, and any of them may be empty.
struct Call {
  const Tensor* in;   // the inputs, then the tables that all samples share; read only
  const Tensor* out;  // uninitialised, and not all empty
  const double* numbers;
  uint8_t* scratch;  // uninitialised, aligned to 16, and kept from one launch of a step to the next
  uint64_t key;      // of a random operator
  int64_t position;  // of the sample in the pipeline's stream
  int32_t in_count;
  int32_t number_count;

  int64_t whole(int index) const { return static_cast<int64_t>(numbers[index]); }
};

}  // namespace hr
