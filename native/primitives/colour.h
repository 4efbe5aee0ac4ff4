// The inner loops of colour maps, which are compiled per target.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// Output channel c is the sum of factor[c][i] * input[i], plus offset[c]. Counts are 1 or 3.
template <class Factor, class Offset>
struct ChannelMap {
  int inputs = 0;
  int outputs = 0;
  Factor factor[3][3] = {};
  Offset offset[3] = {};
};

using FloatMap = ChannelMap<float, float>;

// The offsets include the half that rounds.
struct FixedMap : ChannelMap<int16_t, int32_t> {
  int fraction_bits = 0;
};

}  // namespace headrace::primitives

namespace headrace {

// clang-format off
HR_PER_TARGET(
    // Only where no result is beyond the range of an int32.
    void scale_bytes(const uint8_t* from, uint8_t* to, int64_t count, float gain, float offset);
    // Not from one channel to one.
    void mix_bytes(const uint8_t* from, uint8_t* to, int64_t pixels, const primitives::FixedMap&);
    // Each of three output channels is the input channel that `source` names.
    void pick_bytes(const uint8_t* from, uint8_t* to, int64_t pixels, int inputs, const int* source);
    void mix_floats(const float* from, float* to, int64_t pixels, const primitives::FloatMap&))
// clang-format on

}  // namespace headrace
