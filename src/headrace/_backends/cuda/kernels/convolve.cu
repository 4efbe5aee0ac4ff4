// Weighted sums of neighbours: in float32, or for bytes in the CPU's fixed point.
#include "correlate.h"
#include "planes.h"
#include "shared/border.h"
#include "shared/windows.h"

namespace hr {

inline constexpr int kGaussian = 0, kCurvature = 2, kLongestBinomial = 64;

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
  // A window is its radius in floats and in fixed point, and then its weights in three forms.
  HR_INLINE int32_t* radii(int64_t window) const {
    return reinterpret_cast<int32_t*>(scratch + window * 16 * (longest + 1));
  }
  HR_INLINE double* exact(int64_t window) const {
    return reinterpret_cast<double*>(radii(window) + 2);
  }
  HR_INLINE float* weights(int64_t window) const {
    return reinterpret_cast<float*>(exact(window) + longest);
  }
  HR_INLINE int16_t* fixed(int64_t window) const {
    return reinterpret_cast<int16_t*>(weights(window) + longest);
  }
  HR_INLINE float* images() const { return reinterpret_cast<float*>(radii(windows())); }
};

// Calls `add(k, weight)` from the middle outwards, and returns what they are to be divided by.
template <class Add>
HR_INLINE double make_window(int shape, int64_t radius, double sigma, Add add) {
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
    const auto shape = static_cast<int>(call.numbers[3 + term * work.axes + axis]);
    const double sum =
        make_window(shape, int64_t(numbers[1 + 2 * axis]) / 2, numbers[2 + 2 * axis], add);
    const double factor = axis + 1 == work.axes ? numbers[0] : 1;
    for (int64_t k = 0; k <= radius; ++k)
      work.weights(window)[k] = float((exact[k] /= sum) * factor);
    const bool bytes = call.in[0].dtype == DType::u8 && call.out[0].dtype == DType::u8;
    const bool flat = axis + 2 >= work.axes || extent == 1;
    const bool in_words = bytes && flat && work.terms == 1 && shape == kGaussian && factor == 1;
    work.radii(window)[0] = static_cast<int32_t>(radius);
    work.radii(window)[1] =
        in_words ? int32_t(to_fixed_window(exact, radius, work.fixed(window))) : -1;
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
    const auto value = [&](int64_t k) {
      return load<float>(type, from,
                         i + (index_inside(at + k, extent, Border::reflect_101) - at) * inner);
    };
    bool in_words = true;
    for (int other = 0; other < work.axes; ++other)
      in_words &= work.radii(window - axis + other)[1] >= 0;
    if (in_words) {
      const int16_t* const fixed = work.fixed(window);
      const int unit = axis == 0 ? 1 << kBlurBits : 1;
      int sum = 0;
      for (int k = 0; k <= work.radii(window)[1]; ++k) {
        sum += multiply_round(static_cast<int>(value(-k) + value(k)) * unit, fixed[k]);
      }
      if (axis + 1 < work.axes) return void(image(axis)[i] = static_cast<float>(sum));
      return void(out.data[i] = uint8_t(clamp(multiply_round(sum, 1 << (15 - kBlurBits)), 0, 255)));
    }
    const int64_t radius = work.radii(window)[0];
    const float* const weights = work.weights(window);
    const auto tap = [&](int64_t k) { return value(k) * weights[k < 0 ? -k : k]; };
    float sum = tap(-radius);
    for (int64_t k = 1 - radius; k <= radius; ++k) sum += tap(k);
    if (axis + 1 < work.axes) return void(image(axis)[i] = sum);
    if (term > 0) sum = total[i] + sum;
    term + 1 < work.terms ? void(total[i] = sum) : store(out, i, sum);
  });
}
HR_ENTRY(convolve_axis)

}  // namespace hr
