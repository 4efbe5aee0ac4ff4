// The passes of resampling in floating point. Each element's sum runs in the order of its taps, so
// the width of a vector has no effect on it.
#include <type_traits>

#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

// Adds the next kCount rows to `to`, or starts it with them. The compiler vectorises this.
template <class From, int kCount, bool kFirst, class Work>
void add_rows(const uint8_t* const* rows, const Work* weights, Work* __restrict to, int64_t begin,
              int64_t end) {
  const uint8_t* row[kCount];
  Work weight[kCount];
  for (int k = 0; k < kCount; ++k) {
    row[k] = rows[k];
    weight[k] = weights[k];
  }
  for (int64_t x = begin; x < end; ++x) {
    const auto term = [&](int k) {
      return weight[k] * static_cast<Work>(load<From>(row[k] + x * sizeof(From)));
    };
    Work sum = kFirst ? term(0) : to[x] + term(0);
    for (int k = 1; k < kCount; ++k) sum += term(k);
    to[x] = sum;
  }
}

template <class From, class Work>
void blend_from(const uint8_t* const* rows, const Work* weight, int64_t count, Work* to,
                int64_t width) {
  constexpr int64_t kStrip = 2048;  // so that the sums stay in the first-level cache
  for (int64_t begin = 0; begin < width; begin += kStrip) {
    const int64_t end = std::min(width, begin + kStrip);
    int64_t k = 2 - count % 2;
    (k == 1 ? add_rows<From, 1, true, Work> : add_rows<From, 2, true, Work>)(rows, weight, to,
                                                                             begin, end);
    for (; k < count; k += 2) add_rows<From, 2, false>(rows + k, weight + k, to, begin, end);
  }
}

template <class Work>
void blend(DType type, const uint8_t* const* rows, const Work* weight, int64_t count, Work* to,
           int64_t width) {
  // clang-format off
  switch (type) {
    case DType::u8: return blend_from<uint8_t>(rows, weight, count, to, width);
    case DType::u16: return blend_from<uint16_t>(rows, weight, count, to, width);
    case DType::i16: return blend_from<int16_t>(rows, weight, count, to, width);
    case DType::f32: return blend_from<float>(rows, weight, count, to, width);
    default: return blend_from<Work>(rows, weight, count, to, width);
  }
  // clang-format on
}

// Sums kCount values of type V, vectors or scalars, over the taps of one output.
template <class V, int kCount, class Work>
HR_INLINE void sum_taps(const Work* from, int64_t width, int64_t run, Reach<Work> reach, Work* to) {
  constexpr int kStep = sizeof(V) / sizeof(Work);
  const auto pixel = [&](int64_t k) {
    return from + std::min(std::max(reach.start + k, int64_t{0}), width - 1) * run;
  };
  V sum[kCount];
  for (int v = 0; v < kCount; ++v) sum[v] = load<V>(pixel(0) + v * kStep) * reach.weight[0];
  for (int64_t k = 1; k < reach.length; ++k) {
    for (int v = 0; v < kCount; ++v) sum[v] += load<V>(pixel(k) + v * kStep) * reach.weight[k];
  }
  for (int v = 0; v < kCount; ++v) store(to + v * kStep, sum[v]);
}

template <class Work>
void filter(const Work* from, int64_t width, int64_t run, const Reach<Work>* reach, int64_t count,
            Work* to) {
  using V = std::conditional_t<std::is_same_v<Work, float>, F32, F64>;
  constexpr int kStep = sizeof(V) / sizeof(Work);
  for (int64_t x = 0; x < count; ++x, to += run) {
    int64_t i = 0;
    for (; i + 3 * kStep <= run; i += 3 * kStep)
      sum_taps<V, 3>(from + i, width, run, reach[x], to + i);
    for (; i + kStep <= run; i += kStep) sum_taps<V, 1>(from + i, width, run, reach[x], to + i);
    for (; i + 3 <= run; i += 3) sum_taps<Work, 3>(from + i, width, run, reach[x], to + i);
    for (; i < run; ++i) sum_taps<Work, 1>(from + i, width, run, reach[x], to + i);
  }
}

void weave(const float* rows, ptrdiff_t pitch, int64_t width, float* woven) {
  for (int64_t x = 0; x < width; x += 4) {
    U32 block[4];
    for (int i = 0; i < 4; ++i) {
      block[i] = load_lanes<U32>([&](int lane) { return rows + (4 * lane + i) * pitch + x; });
    }
    transpose_lanes(block);
    for (int i = 0; i < 4; ++i) store(woven + (x + i) * kFloats, block[i]);
  }
}

void unweave(const float* woven, int64_t width, float* rows, ptrdiff_t pitch) {
  for (int64_t x = 0; x < width; x += 4) {
    U32 block[4];
    for (int i = 0; i < 4; ++i) block[i] = load<U32>(woven + (x + i) * kFloats);
    transpose_lanes(block);
    for (int i = 0; i < 4; ++i) {
      store_lanes([&](int lane) { return rows + (4 * lane + i) * pitch + x; }, block[i]);
    }
  }
}

}  // namespace

const kernels::FloatLoops kFloatLoops{
    {blend<float>, filter<float>}, {blend<double>, filter<double>}, kFloats, weave, unweave,
};

}  // namespace headrace::HR_TARGET
