#include <algorithm>

#include "primitives/warp.h"

namespace headrace::HR_TARGET {
namespace {

using primitives::warping::Blend;

// All in 16 bits, in a form that compilers turn into vectors.
template <int kRows>
void blend_rows(const Blend& given, int count, uint8_t* __restrict out) {
  const Blend blend = given;
  const auto base = static_cast<uint16_t>(blend.base + 64);
  for (int i = 0; i < count; ++i) {
    uint16_t sum = base;
    for (int row = 0; row < kRows; ++row) {
      const auto value = static_cast<uint16_t>(blend.rows[row][i] << 8);
      sum += static_cast<uint16_t>(uint32_t{value} * blend.weights[row] >> 16);
    }
    out[i] = static_cast<uint8_t>(sum >> 7);
  }
}

}  // namespace

void warp_blend(const Blend& blend, int count, uint8_t* out) {
  constexpr void (*kLoops[])(const Blend&, int, uint8_t*) = {
      blend_rows<0>, blend_rows<1>, blend_rows<2>, blend_rows<3>, blend_rows<4>};
  if (blend.weights[0] == Blend::kOne) {
    std::copy_n(blend.rows[0], count, out);
  } else {
    kLoops[blend.count](blend, count, out);
  }
}

}  // namespace headrace::HR_TARGET
