// The inner loops of the kernels that work on sound over time.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// Taps are summed in this many interleaved parts, whatever the target's width.
inline constexpr int64_t kTapGroup = 16;

struct Polyphase {
  // [phases][2][taps]: the weights at each fraction of a sample, then their change up to the next.
  const float* table;
  int64_t phases;
  int64_t taps;  // a multiple of kTapGroup
};

// out[i * stride] is the filter over the taps that begin at in[i * step].
HR_PER_TARGET(void interpolate(const Polyphase& filter, const float* in, double step, int64_t count,
                               float* out, int64_t stride))

inline constexpr int64_t kEnergyBlock = 64;

// The sum of squares of each block of kEnergyBlock samples.
HR_PER_TARGET(void block_energies(const float* in, int64_t blocks, double* out))

// out[i] = in[i] - factor * in[i - 1], from i = 1 on.
HR_PER_TARGET(void subtract_previous(const float* in, int64_t count, float factor, float* out))

}  // namespace headrace::primitives
