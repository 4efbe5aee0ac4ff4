// What every kernel is launched with. The headers in this folder are plain data, which native/cuda
// writes and the kernels read.
#pragma once

#include "shared/portable.h"

namespace hr {

inline constexpr int kThreads = 128;  // in every block

// One sample's share of a launch.
struct Work {
  const void* descriptor;
  uint32_t first_block;
  uint32_t blocks;
  uint32_t row;  // of the job
};

// How a sample fared.
struct Outcome {
  static constexpr int kNumbers = 4;

  int32_t launch;  // the ordinal of the one that it failed in, or 0
  int32_t fault;
  double numbers[kNumbers];  // for the message
};

struct Launch {
  const Work* work;  // in the order of their blocks
  Outcome* outcomes;
  uint32_t count;
  int32_t ordinal;  // within the job, from 1
  int32_t turn;     // within the step, from 0
};

}  // namespace hr
