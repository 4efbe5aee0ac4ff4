// The magnitudes of Fourier transforms of a signal's frames.
#pragma once

#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/target.h"

namespace headrace::primitives {

// Complex numbers. Each V is a float, or a vector with one frame in each lane.
template <class V>
struct Split {
  V* re = nullptr;
  V* im = nullptr;
};

// One pass of an FFT that works in place, on blocks of radix * span elements.
struct FftStage {
  int radix;  // 2, 3, 4, 5 or 7
  int64_t span;
  Split<float> twiddles;  // [radix - 1][span]
  Split<float> roots;     // the radix's own roots of unity
};

// How to transform `nfft` real numbers, by way of `size` complex ones: half as many if it is even.
struct FftPlan {
  int64_t nfft = 0;
  int64_t size = 0;
  Split<float> untangle;  // for an even nfft: the first size / 2 + 1 of its roots of unity

  // The stages run over `length` elements. If `size` has a prime factor above 7, that is more, and
  // the transform is a convolution with a chirp (Bluestein's method).
  int64_t length = 0;
  std::span<const FftStage> stages;
  const int32_t* place = nullptr;  // where the stages leave each frequency
  Split<float> chirp;              // `size` of them
  Split<float> response;           // the transform of the chirp's conjugate, over `length`
};

// Valid until this thread's next call.
const FftPlan& plan_fft(int64_t nfft);

struct Frames {
  const float* signal;
  int64_t signal_length;
  int64_t count;
  int64_t first;  // where the first begins, which may be outside
  int64_t step;
  int64_t length;       // at most nfft
  const float* window;  // or null
  bool reflect;         // outside the signal; else there are zeros
};

HR_PER_TARGET(void run_fft_stages(const FftPlan& plan, Split<float> data))

// `out` is [frames][bins] if `time_major`, else [bins][frames].
HR_PER_TARGET(void spectra(const Frames& frames, const FftPlan& plan, bool squared, bool time_major,
                           float* out, Arena& arena))

}  // namespace headrace::primitives
