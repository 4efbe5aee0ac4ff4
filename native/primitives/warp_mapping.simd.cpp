#include "primitives/warp.h"
#include "primitives/warp_vectors.h"

namespace headrace::HR_TARGET {

using namespace warp_vectors;

void warp_ramp(float* to, int count, float first, float slope, float offset) {
  F32 places = count_from(0) + first;
  for (int i = 0; i < count; i += kPixels, places += kPixels)
    store(to + i, places * slope + offset);
}

void warp_bulge(float* x, float* y, int count, float first, float dy, float radius, float middle_x,
                float middle_y) {
  for (int i = 0; i < count; ++i) {
    const float dx = first + static_cast<float>(i);
    const float scale = __builtin_sqrtf(dx * dx + dy * dy) / radius;
    x[i] = middle_x + scale * dx;
    y[i] = middle_y + scale * dy;
  }
}

void warp_grid(float* x, float* y, int count, float first, float row, float tile, float side) {
  const auto covered = [&](F32 place) {
    const F32 tiles = at_most(at_least(place / tile, splat(-0x1p30F)), splat(0x1p30F));
    const I32 toward_zero = truncate(tiles);
    return place - widen(toward_zero + (widen(toward_zero) > tiles)) * tile < side;
  };
  for (int i = 0; i < count; i += kPixels) {
    const I32 masked = covered(load<F32>(x + i)) & covered(load<F32>(y + i));
    store(x + i, masked ? splat(-1) : count_from(i) + first);
    store(y + i, splat(row));
  }
}

}  // namespace headrace::HR_TARGET
