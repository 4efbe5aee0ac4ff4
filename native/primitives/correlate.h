// What the direct way and the FFT's way of filtering with any kernel share.
#pragma once

#include "primitives/neighbours.h"
#include "primitives/planes.h"

namespace headrace::primitives {

// One image or volume.
struct Correlation {
  const Volumes &in, &out;
  const uint8_t* from;
  uint8_t* to;
  DType in_type, out_type;
  Border border;
  float fill = 0;
  std::array<int64_t, 3> size{1, 1, 1};  // of the kernel
  std::array<int64_t, 3> anchor{};
};

// False where summing the kernel's `taps` elements that are not zero is the better way.
bool correlate_by_fft(const Correlation& work, const float* kernel, int64_t taps, Arena& arena);

}  // namespace headrace::primitives
