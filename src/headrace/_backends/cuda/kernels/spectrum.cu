// Fourier transforms of a signal's frames, a block for each frame. A size with a large prime factor
// is done by Bluestein's method, as a convolution of a size that has none.
#include "descriptors/call.h"
#include "shared/border.h"
#include "values.h"

namespace hr {

struct alignas(8) Complex {
  float re, im;

  HR_INLINE Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  HR_INLINE Complex conjugate() const { return {re, -im}; }
};

// exp(-2 pi i k / n)
HR_INLINE Complex root_of_one(int64_t k, int64_t n) {
  const double angle = -2 * kPi * static_cast<double>(k) / static_cast<double>(n);
  return {static_cast<float>(cos(angle)), static_cast<float>(sin(angle))};
}

// Numbers: those of native/primitives/spectrum.cpp, then the transforms' length. The scratch has
// that many roots, chirps and responses, and then two buffers for each block.
struct Transform {
  static constexpr int kShared = 2048;  // the longest that needs no such buffers

  const int size, length;
  Complex *const roots, *const chirp, *const response;

  HR_INLINE explicit Transform(const Call& call)
      : size(int(call.whole(0))),
        length(int(call.whole(7))),
        roots(reinterpret_cast<Complex*>(call.scratch)),
        chirp(roots + length),
        response(chirp + length) {}

  HR_INLINE Complex* buffers(const Block& block) const {
    return response + (1 + 2 * int64_t{block.index}) * length;
  }

  // Stockham's order, a thread for each output. The result is in `data`, which may have been
  // swapped.
  HR_INLINE void run(Complex*& data, Complex*& spare, const Block& block) const {
    for (int done = 1; done < length;) {
      int radix = length / done % 4 == 0 ? 4 : 2;
      while (length / done % radix != 0) ++radix;
      const int span = done * radix, apart = length / radix, turn = length / span;
      block.each([&](int thread) {
        for (int i = thread; i < length; i += kThreads) {
          const Complex* const from = data + i / span * done + i % done;
          const int step = i % span * turn;
          Complex sum = from[0];
          for (int q = 1, k = step; q < radix; ++q, k += step - (k + step >= length ? length : 0)) {
            const Complex term = from[q * apart] * roots[k];
            sum = {sum.re + term.re, sum.im + term.im};
          }
          spare[i] = sum;
        }
      });
      Complex* const old = data;
      data = spare, spare = old, done = span;
    }
  }
};

HR_INLINE void spectrum_roots(const Call& call, const Block& block) {
  const Transform fft(call);
  block.spread(fft.length, [&](int64_t k) {
    fft.roots[k] = root_of_one(k, fft.length);
    if (fft.size == fft.length || k >= fft.size) return;
    fft.chirp[k] = root_of_one(k * k % (2 * fft.size), 2 * fft.size);
  });
}
HR_ENTRY(spectrum_roots)

// One block. The inverse transform's factor goes in here.
HR_INLINE void spectrum_response(const Call& call, const Block& block) {
  const Transform fft(call);
  Complex *data = fft.buffers(block), *spare = data + fft.length;
  const Complex scale{1 / static_cast<float>(fft.length), 0};
  block.spread(fft.length, [&](int64_t i) {
    const int64_t k = min(i, fft.length - i);
    data[i] = k < fft.size ? fft.chirp[k].conjugate() * scale : Complex{};
  });
  fft.run(data, spare, block);
  block.spread(fft.length, [&](int64_t i) { fft.response[i] = data[i]; });
}
HR_ENTRY(spectrum_response)

HR_INLINE void spectrum(const Call& call, const Block& block) {
  HR_SHARED Complex near[2 * Transform::kShared];
  const Tensor &in = call.in[0], &out = call.out[0];
  const Transform fft(call);
  const bool chirps = fft.size != fft.length, time_major = call.whole(2) != 0;
  const Border border = call.whole(6) != 0 && in.count > 0 ? Border::reflect_101 : Border::constant;
  const int64_t bins = fft.size / 2 + 1, frames = out.count / bins, taken = call.whole(5);
  Complex* data = fft.length > Transform::kShared ? fft.buffers(block) : near;
  Complex* spare = data + fft.length;
  const auto for_all = [&](int64_t count, auto body) {
    block.each([&](int thread) {
      for (int i = thread; i < count; i += kThreads) body(i);
    });
  };
  for (int64_t frame = block.index; frame < frames; frame += block.count) {
    const int64_t start = call.whole(3) + frame * call.whole(4);
    for_all(fft.length, [&](int i) {
      const int64_t at = i < taken ? index_inside(start + i, in.count, border) : -1;
      if (at < 0) return void(data[i] = {});
      const float x = in.as<float>()[at] * (call.in_count > 1 ? call.in[1].as<float>()[i] : 1);
      data[i] = chirps ? Complex{x * fft.chirp[i].re, x * fft.chirp[i].im} : Complex{x, 0};
    });
    fft.run(data, spare, block);
    if (chirps) {  // the last chirp and conjugation would change no magnitude
      for_all(fft.length, [&](int i) { data[i] = (data[i] * fft.response[i]).conjugate(); });
      fft.run(data, spare, block);
    }
    for_all(bins, [&](int i) {
      const float power = data[i].re * data[i].re + data[i].im * data[i].im;
      out.as<float>()[time_major ? frame * bins + i : i * frames + frame] =
          call.whole(1) == 2 ? power : sqrtf(power);
    });
  }
}
HR_ENTRY(spectrum)

}  // namespace hr
