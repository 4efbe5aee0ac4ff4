// Transforms one frame in each lane, so that the FFT itself shuffles nothing.
#include "primitives/spectrum.h"

#include "primitives/fft.h"
#include "primitives/lanes.h"

namespace headrace::primitives::HR_TARGET {
namespace {

using namespace headrace::HR_TARGET;

// A frame that reaches outside the signal is put together in `spare`.
const float* frame_at(const Frames& frames, int64_t index, float* spare) {
  const int64_t start = frames.first + index * frames.step, n = frames.signal_length;
  if (start >= 0 && start + frames.length <= n) return frames.signal + start;
  const int64_t period = n > 1 ? 2 * n - 2 : 1;
  for (int64_t i = 0; i < frames.length; ++i) {
    int64_t at = start + i;
    if (frames.reflect && (at < 0 || at >= n)) {
      at = (at < 0 ? -at : at) % period;
      if (at >= n) at = period - at;
    }
    spare[i] = at >= 0 && at < n ? frames.signal[at] : 0;
  }
  return spare;
}

template <class V>
class Analyser {
 public:
  static constexpr int64_t kWidth = sizeof(V) / sizeof(float);

  Analyser(const Frames& frames, const FftPlan& plan, Arena& arena)
      : frames_(frames),
        plan_(plan),
        data_(allocate(arena)),
        spare_(plan.length == plan.size ? data_ : allocate(arena)),
        edges_(arena.allocate<float>(kWidth * frames.length)) {}

  // Calls `emit(bin, power)` for kWidth frames. Lanes past the last frame repeat the first.
  template <class Emit>
  HR_INLINE void analyse(int64_t first, Emit emit) const {
    read(first);
    const Split<V> z = transform(plan_, data_, spare_);
    const int64_t size = plan_.size;
    const int32_t* place = plan_.place;
    if (size == plan_.nfft) {
      for (int64_t k = 0; k <= size / 2; ++k) emit(k, get(z, place[k]).norm());
      return;
    }
    // Even and odd samples went in as real and imaginary parts, and symmetry tells them apart.
    const Split<float> untangle = plan_.untangle;
    for (int64_t k = 0; k <= size / 2; ++k) {
      const Complex<V> a = get(z, place[k]), b = get(z, place[k == 0 ? 0 : size - k]).conjugate();
      const Complex<V> even = a + b, odd = (a - b) * get(untangle, k);
      emit(size - k, even.plus_i(odd).norm() * 0.25F);
      emit(k, even.minus_i(odd).norm() * 0.25F);
    }
  }

 private:
  Split<V> allocate(Arena& arena) const {
    // The gap keeps the two parts out of each other's cache sets.
    const int64_t apart = plan_.length + 5 * 16 / kWidth;
    V* start = arena.allocate<V>(2 * apart);
    return {start, start + apart};
  }

  void read(int64_t first) const {
    const float* rows[kWidth];
    for (int64_t lane = 0; lane < kWidth; ++lane) {
      const int64_t index = first + (first + lane < frames_.count ? lane : 0);
      rows[lane] = frame_at(frames_, index, edges_ + lane * frames_.length);
    }
    const Split<V> z = data_;
    const bool paired = plan_.size != plan_.nfft;
    const int64_t length = frames_.length;
    for (int64_t i = paired ? length / 2 : 0; i < plan_.size; ++i) put(z, i, Complex<V>{});
    const auto each = [&](auto take) {
      if constexpr (kWidth > 1) {
        read_across(rows, length, take);
      } else {
        for (int64_t i = 0; i < length / 2; ++i) {
          take(2 * i, rows[0][2 * i]);
          take(2 * i + 1, rows[0][2 * i + 1]);
        }
        if (length % 2 != 0) take(length - 1, rows[0][length - 1]);
      }
    };
    const float* window = frames_.window;
    const auto weigh = [window](int64_t i, V x) { return window != nullptr ? x * window[i] : x; };
    if (paired) {
      each([=](int64_t i, V x) {
        V* part = (i & 1) != 0 ? z.im : z.re;
        part[i >> 1] = weigh(i, x);
      });
    } else {
      each([=](int64_t i, V x) { z.re[i] = weigh(i, x); });
    }
  }

  const Frames& frames_;
  const FftPlan& plan_;
  Split<V> data_, spare_;
  float* edges_;
};

}  // namespace

void run_fft_stages(const FftPlan& plan, Split<float> data) { run_stages(plan, data); }

void spectra(const Frames& frames, const FftPlan& plan, bool squared, bool time_major, float* out,
             Arena& arena) {
  const int64_t bins = plan.nfft / 2 + 1, count = frames.count;
  int64_t done = 0;
  // A vector pays only if enough of its lanes have a frame, and its transforms stay in cache.
  constexpr int64_t kFewest = kFloats / 4 + 1, kLongest = (int64_t{1} << 19) / kFloats;
  if (count >= kFewest && plan.length <= kLongest) {
    const Analyser<F32> analyser(frames, plan, arena);
    F32* powers = arena.allocate<F32>(bins);
    for (; done + kFewest <= count; done += kFloats) {
      const int64_t lanes = count - done < kFloats ? count - done : kFloats;
      if (!time_major && lanes == kFloats) {
        analyser.analyse(done, [=](int64_t k, F32 x) { store(out + k * count + done, x); });
        continue;
      }
      analyser.analyse(done, [=](int64_t k, F32 x) { powers[k] = x; });
      if (time_major) write_across(powers, bins, lanes, out + done * bins);
      for (int64_t k = 0; !time_major && k < bins; ++k) {
        std::memcpy(out + k * count + done, powers + k, lanes * sizeof(float));
      }
    }
  }
  const Analyser<float> analyser(frames, plan, arena);
  for (; done < count; ++done) {
    float* frame = out + done * (time_major ? bins : 1);
    analyser.analyse(done, [=](int64_t k, float x) { frame[time_major ? k : k * count] = x; });
  }
  for (int64_t i = 0; !squared && i < bins * count; ++i) out[i] = __builtin_sqrtf(out[i]);
}

}  // namespace headrace::primitives::HR_TARGET
