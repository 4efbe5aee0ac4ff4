#include "primitives/waveform.h"

#include "kernels/vectors.h"

namespace headrace::primitives::HR_TARGET {
namespace {

using namespace headrace::HR_TARGET;
using Four = float __attribute__((vector_size(16)));
constexpr int kParts = kTapGroup / kFloats;

// Adds the upper half of the kTapGroup sums to the lower, until one is left.
HR_INLINE float total_of(const F32 (&sums)[kParts]) {
#if defined(HR_AVX512)
  const auto eight = __builtin_shufflevector(sums[0], sums[0], 0, 1, 2, 3, 4, 5, 6, 7) +
                     __builtin_shufflevector(sums[0], sums[0], 8, 9, 10, 11, 12, 13, 14, 15);
#elif defined(HR_AVX2)
  const F32 eight = sums[0] + sums[1];
#endif
#if defined(HR_AVX512) || defined(HR_AVX2)
  const Four four = __builtin_shufflevector(eight, eight, 0, 1, 2, 3) +
                    __builtin_shufflevector(eight, eight, 4, 5, 6, 7);
#else
  const Four four = (sums[0] + sums[2]) + (sums[1] + sums[3]);
#endif
  const Four two = four + Four{four[2], four[3], four[2], four[3]};
  return two[0] + two[1];
}

}  // namespace

void interpolate(const Polyphase& filter, const float* in, double step, int64_t count, float* out,
                 int64_t stride) {
  constexpr int kRun = 256;
  const int64_t taps = filter.taps;
  const auto phases = static_cast<double>(filter.phases);
  for (int64_t first = 0; first < count; first += kRun) {
    // Positions first, in a loop that can be vectorised.
    const int run = count - first < kRun ? static_cast<int>(count - first) : kRun;
    int32_t starts[kRun], rows[kRun];
    float between[kRun];
    for (int i = 0; i < run; ++i) {
      const double position = (static_cast<double>(first) + i) * step;
      starts[i] = static_cast<int32_t>(position);
      const double phase = (position - starts[i]) * phases;
      rows[i] = static_cast<int32_t>(phase);
      between[i] = static_cast<float>(phase - rows[i]);
    }
    for (int i = 0; i < run; ++i) {
      const float *from = in + starts[i], *weights = filter.table + 2 * taps * rows[i];
      F32 sums[kParts] = {};
      for (int64_t group = 0; group < taps; group += kTapGroup) {
#pragma GCC unroll 4
        for (int part = 0; part < kParts; ++part) {
          const int64_t at = group + part * kFloats;
          const F32 weight = load<F32>(weights + at) + load<F32>(weights + taps + at) * between[i];
          sums[part] += load<F32>(from + at) * weight;
        }
      }
      out[(first + i) * stride] = total_of(sums);
    }
  }
}

void block_energies(const float* in, int64_t blocks, double* out) {
  for (int64_t block = 0; block < blocks; ++block, in += kEnergyBlock) {
    double sums[16];
    const auto square = [in](int i) { return static_cast<double>(in[i]) * in[i]; };
    static_assert(kEnergyBlock == 64);
#pragma GCC unroll 1
    for (int i = 0; i < 16; ++i) {
      sums[i] = (square(i) + square(i + 16)) + (square(i + 32) + square(i + 48));
    }
    for (int i = 0; i < 4; ++i) sums[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
    out[block] = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }
}

void subtract_previous(const float* __restrict in, int64_t count, float factor,
                       float* __restrict out) {
  for (int64_t i = 1; i < count; ++i) out[i] = in[i] - factor * in[i - 1];
}

}  // namespace headrace::primitives::HR_TARGET
