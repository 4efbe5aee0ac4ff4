// Weighted sums of neighbours, in float32. The CPU sums bytes in fixed point, so those may differ
// by a level.
#include "planes.h"
#include "shared/border.h"

namespace hr {

// The scratch has a window for each frame, term and axis, and then three float images.
struct Convolution {
  const int first, axes, terms;
  const FrameNumbers parameters;
  int64_t longest = 0;  // no less than any of the axes
  uint8_t* const scratch;

  HR_INLINE explicit Convolution(const Call& call)
      : first(int(call.whole(0))),
        axes(int(call.whole(1))),
        terms(int(call.whole(2))),
        parameters(call, 3 + terms * axes, 1),
        scratch(call.scratch) {
    for (int axis = 0; axis < axes; ++axis) longest += call.in[0].shape[first + axis];
  }

  HR_INLINE int64_t windows() const { return parameters.frames() * terms * axes; }
  // A window is its radius, its weights from the middle outwards, and the same as floats.
  HR_INLINE int64_t* radius(int64_t window) const {
    return reinterpret_cast<int64_t*>(scratch + window * 16 * (longest + 1));
  }
  HR_INLINE double* exact(int64_t window) const { return (double*)(radius(window) + 1); }
  HR_INLINE float* weights(int64_t window) const { return (float*)(exact(window) + longest); }
  HR_INLINE float* images() const { return reinterpret_cast<float*>(radius(windows())); }
};

// Calls `add(k, weight)` from the middle outwards, and returns what they are to be divided by.
template <class Add>
HR_INLINE double make_window(int shape, int64_t radius, double sigma, Add add) {
  constexpr int kGaussian = 0, kCurvature = 2, kLongestBinomial = 64;
  if (shape == kGaussian) {
    double sum = 1;
    add(0, 1.0);
    for (int64_t k = 1; k <= radius; ++k) {
      const double distance = static_cast<double>(k) / sigma;
      const double weight = exp(-0.5 * distance * distance);
      if (!(weight > 0x1p-100)) break;
      add(k, weight);
      sum += 2 * weight;
    }
    return sum;
  }
  double row[kLongestBinomial + 2] = {1};
  radius = min<int64_t>(radius, +kLongestBinomial);
  for (int step = 0; step < radius; ++step) {
    const double middle = shape == kCurvature && step == 0 ? -2 : 2;
    double before = row[1];
    for (int k = 0; k <= step + 1; ++k) {
      const double own = row[k];
      row[k] = before + middle * own + row[k + 1];
      before = own;
    }
  }
  for (int k = 0; k <= radius; ++k) add(k, row[k]);
  return 1;
}

HR_INLINE void convolve_windows(const Call& call, const Block& block) {
  const Convolution work(call);
  block.spread(work.windows(), [&](int64_t window) {
    int64_t frame = window;
    const int64_t axis = peel(frame, work.axes), term = peel(frame, work.terms);
    const double* const numbers =
        work.parameters.values + frame * work.parameters.size + term * (1 + 2 * work.axes);
    const int64_t extent = call.in[0].shape[work.first + axis];
    double* const exact = work.exact(window);
    int64_t radius = 0;
    // A mirrored axis repeats, so no window needs to reach further than the axis is long.
    const auto add = [&](int64_t k, double weight) {
      if (k < extent) return void(exact[radius = k] = weight);
      const int64_t nearer = index_inside(k, extent, Border::reflect_101);
      exact[nearer] += nearer == 0 ? 2 * weight : weight;
    };
    const double sum = make_window(int(call.whole(int(3 + term * work.axes + axis))),
                                   int64_t(numbers[1 + 2 * axis]) / 2, numbers[2 + 2 * axis], add);
    const double factor = axis + 1 == work.axes ? numbers[0] : 1;
    for (int64_t k = 0; k <= radius; ++k) work.weights(window)[k] = float(exact[k] / sum * factor);
    *work.radius(window) = radius;
  });
}
HR_ENTRY(convolve_windows)

// From turn 1 on: each axis of each term.
HR_INLINE void convolve_axis(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const Convolution work(call);
  const int term = (block.turn - 1) / work.axes, axis = (block.turn - 1) % work.axes;
  const int along = work.first + axis, frame_axis = work.parameters.axis;
  const int64_t extent = in.shape[along], inner = count_of(in, along + 1, in.rank);
  const auto image = [&](int index) { return work.images() + index * in.count; };
  float* const total = image(work.axes - 1);
  const DType type = axis == 0 ? in.dtype : DType::f32;
  const uint8_t* const from = axis == 0 ? in.data : reinterpret_cast<uint8_t*>(image(axis - 1));
  block.spread(out.count, [&](int64_t i) {
    int64_t outer = i;
    peel(outer, inner);
    const int64_t at = peel(outer, extent);
    const int64_t window =
        frame_of(in, frame_axis, along, outer) * work.terms * work.axes + block.turn - 1;
    const int64_t radius = *work.radius(window);
    const float* const weights = work.weights(window);
    const auto tap = [&](int64_t k) {
      const int64_t moved = index_inside(at + k, extent, Border::reflect_101) - at;
      return load<float>(type, from, i + moved * inner) * weights[k < 0 ? -k : k];
    };
    float sum = tap(-radius);
    for (int64_t k = 1 - radius; k <= radius; ++k) sum += tap(k);
    if (axis + 1 < work.axes) return void(image(axis)[i] = sum);
    if (term > 0) sum = total[i] + sum;
    term + 1 < work.terms ? void(total[i] = sum) : store(out, i, sum);
  });
}
HR_ENTRY(convolve_axis)

HR_INLINE void correlate(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &kernel = call.in[1], &fill = call.in[2], &out = call.out[0];
  const auto first = static_cast<int>(call.whole(0)), axes = static_cast<int>(call.whole(1));
  const auto border = Border(call.whole(2));
  const Volumes from(in, first, axes), to(out, first, axes), size(kernel, kernel.rank - axes, axes);
  const FrameNumbers anchors(call, 4, 3);
  block.spread(out.count, [&](int64_t i) {
    int64_t volume = i, start[3];
    const int64_t channel = peel(volume, to.channels);
    HR_UNROLL
    for (int axis = 2; axis >= 0; --axis) start[axis] = peel(volume, to.extent[axis]);
    const double* const anchor = anchors.of(first, volume);
    HR_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (axis >= 3 - axes) start[axis] -= static_cast<int64_t>(anchor[axis - 3 + axes]);
    }
    const int64_t frame = frame_of(in, static_cast<int>(call.whole(3)), first, volume);
    const float* weight = kernel.as<float>() + (size.count > 1 ? frame * size.pixels() : 0);
    const auto constant = load<float>(fill, fill.count > 1 ? frame : 0);
    const auto inside = [&](int axis, int64_t k) {
      return index_inside(start[axis] + k, from.extent[axis], border);
    };
    float sum = 0;
    for (int64_t z = 0; z < size.extent[0]; ++z) {
      for (int64_t y = 0; y < size.extent[1]; ++y) {
        const int64_t slice = inside(0, z), row = inside(1, y);
        const int64_t line =
            ((volume * from.extent[0] + slice) * from.extent[1] + row) * from.extent[2];
        for (int64_t x = 0; x < size.extent[2]; ++x, ++weight) {
          if (*weight == 0) continue;
          const int64_t column = inside(2, x);
          const bool outside = (slice | row | column) < 0;
          sum += (outside ? constant : load<float>(in, (line + column) * to.channels + channel)) *
                 *weight;
        }
      }
    }
    store(out, i, sum);
  });
}
HR_ENTRY(correlate)

}  // namespace hr
