// The passes of a complex FFT, by decimation in frequency. For *.simd.cpp files only.
//
// V is a vector with one transform in each lane, or a float. Both do the same arithmetic.
#pragma once

#include "kernels/vectors.h"
#include "primitives/spectrum.h"

#if defined(__clang__)
#define HR_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define HR_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace headrace::primitives::HR_TARGET {

template <class V>
struct Complex {
  V re, im;

  HR_INLINE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  HR_INLINE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  HR_INLINE Complex operator*(float b) const { return {re * b, im * b}; }
  HR_INLINE Complex operator*(Complex<float> b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  HR_INLINE Complex plus_i(Complex b) const { return {re - b.im, im + b.re}; }
  HR_INLINE Complex minus_i(Complex b) const { return {re + b.im, im - b.re}; }
  HR_INLINE Complex conjugate() const { return {re, -im}; }
  HR_INLINE V norm() const { return re * re + im * im; }
};

template <class V>
HR_INLINE Complex<V> get(Split<V> from, int64_t at) {
  return {from.re[at], from.im[at]};
}

template <class V>
HR_INLINE void put(Split<V> to, int64_t at, Complex<V> value) {
  to.re[at] = value.re;
  to.im[at] = value.im;
}

// The transform of kRadix elements.
template <int kRadix, class V>
HR_INLINE void butterfly(const Complex<V>* x, const Complex<float>* roots, Complex<V>* y) {
  if constexpr (kRadix == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
  } else if constexpr (kRadix == 4) {
    const Complex<V> a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
    y[0] = a + c;
    y[1] = b.minus_i(d);
    y[2] = a - c;
    y[3] = b.plus_i(d);
  } else {
    // Elements j and kRadix - j meet conjugate roots, and so do frequencies k and kRadix - k.
    y[0] = x[0];
#pragma GCC unroll 3
    for (int k = 1; k <= kRadix / 2; ++k) {
      Complex<V> even = x[0], odd = (x[1] - x[kRadix - 1]) * roots[k].im;
#pragma GCC unroll 3
      for (int j = 1; j <= kRadix / 2; ++j) {
        even = even + (x[j] + x[kRadix - j]) * roots[j * k % kRadix].re;
        if (j > 1) odd = odd + (x[j] - x[kRadix - j]) * roots[j * k % kRadix].im;
      }
      y[0] = y[0] + (x[k] + x[kRadix - k]);
      y[k] = even.plus_i(odd);
      y[kRadix - k] = even.minus_i(odd);
    }
  }
}

// kSpan is the stage's span, or 0 for any.
template <int kRadix, int kSpan, class V>
[[gnu::noinline]] void run_stage(const FftStage& stage, Split<V> data, int64_t length) {
  const int64_t span = kSpan != 0 ? kSpan : stage.span;
  const Split<float> twiddles = stage.twiddles;
  Complex<float> roots[kRadix];
  for (int j = 0; j < kRadix; ++j) roots[j] = get(stage.roots, j);
  HR_INDEPENDENT
  for (int64_t block = 0; block < length; block += kRadix * span) {
    HR_INDEPENDENT
    for (int64_t i = 0; i < span; ++i) {
      Complex<V> x[kRadix], y[kRadix];
#pragma GCC unroll 7
      for (int j = 0; j < kRadix; ++j) x[j] = get(data, block + j * span + i);
      butterfly<kRadix>(x, roots, y);
      put(data, block + i, y[0]);
#pragma GCC unroll 7
      for (int j = 1; j < kRadix; ++j) {
        put(data, block + j * span + i,
            kSpan == 1 ? y[j] : y[j] * get(twiddles, (j - 1) * span + i));
      }
    }
  }
}

// Leaves frequency k at plan.place[k].
template <class V>
void run_stages(const FftPlan& plan, Split<V> data) {
  for (const FftStage& stage : plan.stages) {
    const auto run = stage.radix == 2   ? run_stage<2, 0, V>
                     : stage.radix == 3 ? run_stage<3, 0, V>
                     : stage.radix == 5 ? run_stage<5, 0, V>
                     : stage.radix == 7 ? run_stage<7, 0, V>
                     : stage.span == 1  ? run_stage<4, 1, V>
                     : stage.span == 4  ? run_stage<4, 4, V>
                                        : run_stage<4, 0, V>;
    run(stage, data, plan.length);
  }
}

// The same for the first plan.size elements, of any number. `spare` is as long as `data`.
template <class V>
Split<V> transform(const FftPlan& plan, Split<V> data, Split<V> spare) {
  if (plan.length == plan.size) {
    run_stages(plan, data);
    return data;
  }
  for (int64_t k = 0; k < plan.size; ++k) put(data, k, get(data, k) * get(plan.chirp, k));
  for (int64_t k = plan.size; k < plan.length; ++k) put(data, k, Complex<V>{});
  run_stages(plan, data);
  // Between two conjugations, the transform is its own inverse.
  for (int64_t k = 0; k < plan.length; ++k) {
    put(spare, k, (get(data, plan.place[k]) * get(plan.response, plan.place[k])).conjugate());
  }
  run_stages(plan, spare);
  for (int64_t k = 0; k < plan.size; ++k) {
    put(spare, plan.place[k], get(spare, plan.place[k]).conjugate() * get(plan.chirp, k));
  }
  return spare;
}

}  // namespace headrace::primitives::HR_TARGET
