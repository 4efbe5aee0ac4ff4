// Two-dimensional FFTs, with a column or a row in each lane.
#include "primitives/correlate_fft.h"

#include "primitives/fft.h"

namespace headrace::primitives::HR_TARGET {
namespace {

using namespace headrace::HR_TARGET;

Split<F32> vectors(Split<float> floats, int64_t first) {
  return {reinterpret_cast<F32*>(floats.re) + first, reinterpret_cast<F32*>(floats.im) + first};
}

// Leaves the frequencies in order.
void transform_columns(const Tile& tile) {
  const int64_t side = tile.plan.size, pitch = tile.pitch;
  const Split<F32> columns = vectors(tile.spare, 0);
  for (int64_t x = 0; x < side; x += kFloats) {
    float *const re = tile.values.re + x, *const im = tile.values.im + x;
    for (int64_t y = 0; y < side; ++y) {
      put(columns, y, {load<F32>(re + y * pitch), load<F32>(im + y * pitch)});
    }
    run_stages(tile.plan, columns);
    for (int64_t y = 0; y < side; ++y) {
      const Complex<F32> value = get(columns, tile.plan.place[y]);
      store(re + y * pitch, value.re);
      store(im + y * pitch, value.im);
    }
  }
}

// Leaves them at the plan's places.
void transform_rows(const Tile& tile, int64_t top, Split<F32> to) {
  const int64_t pitch = tile.pitch;
  const auto gather = [&](const float* from, F32* rows) {
    for (int64_t x = 0; x < tile.plan.size; x += 4) {
      U32 four[4];
      for (int i = 0; i < 4; ++i) {
        four[i] = load_lanes<U32>([&](int lane) { return from + (4 * lane + i) * pitch + x; });
      }
      transpose_lanes(four);
      for (int i = 0; i < 4; ++i) rows[x + i] = F32(four[i]);
    }
  };
  gather(tile.values.re + top * pitch, to.re);
  gather(tile.values.im + top * pitch, to.im);
  run_stages(tile.plan, to);
}

void scatter_rows(const Tile& tile, const F32* rows, float* to) {
  const int64_t pitch = tile.pitch;
  for (int64_t x = 0; x < tile.plan.size; x += 4) {
    U32 four[4];
    for (int i = 0; i < 4; ++i) four[i] = U32(rows[tile.plan.place[x + i]]);
    transpose_lanes(four);
    for (int i = 0; i < 4; ++i) {
      store_lanes([&](int lane) { return to + (4 * lane + i) * pitch + x; }, four[i]);
    }
  }
}

}  // namespace

void tile_to_response(const Tile& tile) {
  const int64_t side = tile.plan.size;
  transform_columns(tile);
  for (int64_t y = 0; y < side; y += kFloats) {
    transform_rows(tile, y, vectors(tile.response, y / kFloats * side));
  }
}

// Between two conjugations, the transform is its own inverse. The second is left to the caller.
void correlate_tile(const Tile& tile) {
  const int64_t side = tile.plan.size;
  const Split<F32> spectrum = vectors(tile.spare, 0), product = vectors(tile.spare, side);
  transform_columns(tile);
  for (int64_t y = 0; y < side; y += kFloats) {
    transform_rows(tile, y, spectrum);
    const Split<F32> response = vectors(tile.response, y / kFloats * side);
    for (int64_t k = 0; k < side; ++k) {
      const Complex<F32> a = get(spectrum, tile.plan.place[k]),
                         b = get(response, tile.plan.place[k]);
      put(product, k, {a.re * b.re + a.im * b.im, a.re * b.im - a.im * b.re});
    }
    run_stages(tile.plan, product);
    scatter_rows(tile, product.re, tile.values.re + y * tile.pitch);
    scatter_rows(tile, product.im, tile.values.im + y * tile.pitch);
  }
  transform_columns(tile);
}

}  // namespace headrace::primitives::HR_TARGET
