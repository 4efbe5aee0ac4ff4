// Kernels that work on sound over time. See native/primitives/waveform.cpp.
#include "descriptors/call.h"
#include "values.h"

namespace hr {

HR_INLINE void emphasis(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t border = min(call.whole(1), in.count - 1);
  const auto work_in = [&](auto zero) {
    using T = decltype(zero);
    const T *const x = in.as<T>(), factor = static_cast<T>(call.numbers[0]);
    block.spread(out.count, [&](int64_t i) {
      const int64_t before = i > 0 ? i - 1 : border;
      out.as<T>()[i] = before < 0 ? x[i] : x[i] - factor * x[before];
    });
  };
  in.dtype == DType::f32 ? work_in(float{}) : work_in(double{});
}
HR_ENTRY(emphasis)

// Taps are summed in the CPU's order.
HR_INLINE void change_rate(const Call& call, const Block& block) {
  constexpr int kTapGroup = 16;
  const Tensor &in = call.in[0], &table = call.in[1], &out = call.out[0];
  const int64_t channels = out.count / out.shape[0], length = in.shape[0], taps = table.shape[2];
  block.spread(out.count, [&](int64_t i) {
    int64_t time = i;
    const int64_t channel = peel(time, channels);
    const double position = static_cast<double>(time) * call.numbers[0];
    const double phase = (position - floor(position)) * static_cast<double>(table.shape[0]);
    const int64_t first = static_cast<int64_t>(position) - call.whole(1);
    const float* const weights = table.as<float>() + 2 * taps * static_cast<int64_t>(phase);
    const auto between = static_cast<float>(phase - floor(phase));
    float sums[kTapGroup] = {};
    for (int64_t group = 0; group < taps; group += kTapGroup) {
      HR_UNROLL
      for (int k = 0; k < kTapGroup; ++k) {
        const int64_t tap = group + k, at = first + tap;
        const float x = at >= 0 && at < length ? in.as<float>()[at * channels + channel] : 0;
        sums[k] += x * (weights[tap] + weights[taps + tap] * between);
      }
    }
    HR_UNROLL
    for (int half = kTapGroup / 2; half > 0; half /= 2) {
      HR_UNROLL
      for (int k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    out.as<float>()[i] = sums[0];
  });
}
HR_ENTRY(change_rate)

// What loud_region keeps between its turns. An energy for each stretch of the signal follows it.
struct Loudness {
  unsigned long long highest;  // the bits of a double
  int32_t first, last;
};

// Five turns: each stretch's change in the window's energy, their running sum, the highest energy,
// the samples that reach the level, and the result.
HR_INLINE void loud_region(const Call& call, const Block& block) {
  constexpr int64_t kStretch = 64;
  const Tensor& in = call.in[0];
  const int64_t window = min(call.whole(0), in.count),
                stretches = (in.count + kStretch - 1) / kStretch;
  auto& found = *reinterpret_cast<Loudness*>(call.scratch);
  auto* const energies = reinterpret_cast<double*>(&found + 1);
  const auto square = [&](int64_t at) {
    return at < 0 || at >= in.count ? 0 : double{in.as<float>()[at]} * in.as<float>()[at];
  };
  if (block.turn == 0) {
    return block.spread(stretches, [&](int64_t i) {
      double entering = 0, leaving = 0;
      for (int64_t at = i * kStretch; at < (i + 1) * kStretch; ++at) {
        entering += square(at);
        leaving += square(at - window);
      }
      energies[i] = entering - leaving;
    });
  }
  if (block.turn == 1) {
    return block.alone([&] {
      found = {0, kHighest<int32_t>, -1};
      double energy = 0;
      for (int64_t i = 0; i < stretches; ++i) {
        const double change = energies[i];
        energies[i] = energy;
        energy += change;
      }
    });
  }
  if (block.turn == 4) {
    return block.alone([&] {
      const int64_t start = found.last < 0 ? 0 : max<int64_t>(found.first - window + 1, 0);
      *call.out[0].as<int32_t>() = static_cast<int32_t>(start);
      *call.out[1].as<int32_t>() = static_cast<int32_t>(found.last + 1 - start);
    });
  }
  const double reference = call.numbers[2] * static_cast<double>(window);
  block.spread(stretches, [&](int64_t i) {
    const double level =
        call.numbers[1] *
        (reference > 0 || block.turn == 2 ? reference : bit_cast<double>(found.highest));
    double energy = energies[i], highest = 0;
    int32_t first = kHighest<int32_t>, last = -1;
    for (int64_t at = i * kStretch; at < min((i + 1) * kStretch, in.count); ++at) {
      energy += square(at) - square(at - window);
      highest = max(highest, energy);
      if (max(energy, 0.0) < level) continue;
      last = static_cast<int32_t>(at);
      first = min(first, last);
    }
    if (block.turn == 2)
      return void(atomic_max(&found.highest, bit_cast<unsigned long long>(highest)));
    atomic_min(&found.first, first);
    atomic_max(&found.last, last);
  });
}
HR_ENTRY(loud_region)

}  // namespace hr
