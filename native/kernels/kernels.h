// The CPU kernels. Each takes one sample, with any strides, and touches no byte outside it.
//
// A crop, flip or change of layout is no kernel: it is in the strides of `in` or `out`. Results
// depend on the values alone, not on strides, windows or the target.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/rows.h"
#include "core/status.h"
#include "core/tensor.h"

namespace headrace::kernels {

// What happens to a value on its way into `out`: (x - mean) * scale + shift, in float32 (float64
// for a float64 output), then a cast. Casts saturate, round halves away from zero and take NaN to
// 0.
struct Store {
  int axis = 0;  // that `mean` and `scale` run along
  // Both empty (only the cast), or both of length 1, or both of length out.shape[axis].
  std::span<const float> mean;
  std::span<const float> scale;
  float shift = 0;
  bool cold = false;  // nobody reads `out` soon, so a large one may bypass the cache
};

// `in` and `out` have the same shape.
void convert(const Tensor& in, const Tensor& out, const Store& store);

// `values` has length 1 or out.shape[axis].
void fill(const Tensor& out, int axis, std::span<const double> values);

// The values are those of `types.DALIInterpType`.
enum class Filter : uint8_t { nearest, linear, cubic, lanczos3, triangular, gaussian };

enum class Edge : uint8_t {
  clamp,        // DALI's: taps outside the image repeat its border
  renormalise,  // Pillow's: they are dropped, with Pillow's filter shapes
};

// Maps [begin, end) of a source axis, in pixels with centres at +0.5, onto `size` outputs.
// end < begin mirrors it.
struct AxisMap {
  double begin = 0;
  double end = 0;
  int64_t size = 0;
  Filter filter = Filter::linear;
  bool antialias = true;  // widen the filter when shrinking
  Edge edge = Edge::clamp;
  int64_t source_size = 0;  // of the whole source; at least 1

  // Fusion hands over parts only: `in` starts at source pixel `source_first` and covers the
  // footprint, and `out` starts at output `first`.
  int64_t source_first = 0;
  int64_t first = 0;
};

struct Interval {
  int64_t begin = 0;
  int64_t end = 0;
};

// The source pixels that outputs [map.first, map.first + count) read. Never empty.
Interval footprint(const AxisMap& map, int64_t count);

struct Resampling {
  int first_axis = 0;  // the spatial axes are consecutive; the others keep their extents
  int axes = 2;        // 1 to 3
  std::array<AxisMap, 3> map;
  DType dtype = DType::u8;  // results are rounded and saturated to it before the store
};

void resample(const Tensor& in, const Tensor& out, const Resampling& how, const Store& store,
              Arena& arena);

// The same, bit for bit, for an HWC image that is decoded as it is needed.
Status resample(RowSource& in, const Tensor& out, const Resampling& how, const Store& store,
                Arena& arena);

}  // namespace headrace::kernels
