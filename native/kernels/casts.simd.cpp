// Casts and normalisation of consecutive elements.
#include <bit>
#include <limits>
#include <type_traits>

#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

template <class T>
constexpr T kLowest = std::numeric_limits<T>::lowest();
template <class T>
constexpr T kHighest = std::numeric_limits<T>::max();

// Elements go through memcpy, since nothing promises that a tensor is aligned.
template <class From, class To, class Cast>
HR_INLINE void map(const void* __restrict from, void* __restrict to, int64_t count, Cast cast) {
  for (int64_t i = 0; i < count; ++i) {
    store<To>(static_cast<uint8_t*>(to) + i * sizeof(To),
              cast(load<From>(static_cast<const uint8_t*>(from) + i * sizeof(From))));
  }
}

// The same for a cast of kFloats elements at a time.
template <class From, class To, class Cast>
HR_INLINE void map_vectors(const void* from, void* to, int64_t count, Cast cast) {
  const int64_t whole = count / kFloats;
  map<From, To>(from, to, whole, cast);
  if (const size_t rest = count % kFloats) {
    From last{};
    std::memcpy(&last, static_cast<const uint8_t*>(from) + whole * sizeof(From),
                rest * sizeof(From) / kFloats);
    const To result = cast(last);
    std::memcpy(static_cast<uint8_t*>(to) + whole * sizeof(To), &result,
                rest * sizeof(To) / kFloats);
  }
}

// Calls `visit` with a value of the C++ type of an integer dtype.
template <class Visit>
HR_INLINE void with_integer(DType type, Visit visit) {
  // clang-format off
  switch (type) {
    case DType::u8: return visit(uint8_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::u64: return visit(uint64_t{});
    case DType::i8: return visit(int8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::i32: return visit(int32_t{});
    default: return visit(int64_t{});
  }
  // clang-format on
}

constexpr int64_t kBlock = 64;  // elements, of a cast that takes two steps

template <class Work>
void widen(DType type, const void* from, Work* to, int64_t count) {
  if (type == DType::boolean) {
    return map<uint8_t, Work>(from, to, count, [](uint8_t x) { return Work(x != 0); });
  }
  if constexpr (std::is_floating_point_v<Work>) {
    if (type == DType::f32) return map<float, Work>(from, to, count, [](float x) { return x; });
    if (type == DType::f64) return map<double, Work>(from, to, count, [](double x) { return x; });
    if (type == DType::f16) {
      if constexpr (std::is_same_v<Work, float>) {
        map_vectors<Halves, F32>(from, to, count, [](Halves x) { return from_halves(x); });
      } else {
        for (int64_t i = 0; i < count; i += kBlock) {
          float block[kBlock];
          const int64_t length = std::min(kBlock, count - i);
          widen(type, static_cast<const uint8_t*>(from) + 2 * i, block, length);
          widen(DType::f32, block, to + i, length);
        }
      }
      return;
    }
  } else if (type == DType::u64) {
    return map<uint64_t, Work>(from, to, count, [](uint64_t x) {
      return static_cast<Work>(std::min<uint64_t>(x, INT64_MAX));
    });
  }
  with_integer(type, [&]<class T>(T) {
    map<T, Work>(from, to, count, [](T x) { return static_cast<Work>(x); });
  });
}

template <class T>
HR_INLINE T round_to(double x) {
  if (x >= static_cast<double>(kHighest<T>)) return kHighest<T>;
  if (x <= static_cast<double>(kLowest<T>)) return kLowest<T>;
  if (x != x) return 0;
  // Adding 0.5 itself would carry the double just below 0.5 up to 1.
  return static_cast<T>(x + __builtin_copysign(0x1.fffffffffffffp-2, x));
}

// Of the two floats around x, the odd one. A second rounding then gives what one would have.
HR_INLINE float round_to_odd(double x) {
  const float nearest = static_cast<float>(x);
  if (nearest == x || x != x) return nearest;
  const bool beyond = __builtin_fabs(nearest) > __builtin_fabs(x);
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - beyond) | 1);
}

template <class T>
HR_INLINE void round_floats(const float* from, void* to, int64_t count) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    map_vectors<F32, Quarters>(from, to, count, [](F32 x) { return to_bytes(x); });
  } else if constexpr (sizeof(T) < 4) {
    for (int64_t i = 0; i < count; i += kBlock) {
      int32_t block[kBlock];
      const int64_t length = std::min(kBlock, count - i);
      map_vectors<F32, I32>(from + i, block, length,
                            [](F32 x) { return round_between(x, kLowest<T>, kHighest<T>); });
      map<int32_t, T>(block, static_cast<uint8_t*>(to) + i * sizeof(T), length,
                      [](int32_t x) { return static_cast<T>(x); });
    }
  } else if constexpr (std::is_same_v<T, int32_t>) {
    map_vectors<F32, I32>(from, to, count, [](F32 x) {
      return round_between(x, -0x1p31F, 0x1.fffffep30F) | ((x >= 0x1p31F) & INT32_MAX);
    });
  } else {
    map<float, T>(from, to, count, [](float x) { return round_to<T>(x); });
  }
}

template <class Work>
void narrow(DType type, const Work* from, void* to, int64_t count) {
  if (type == DType::boolean) {
    // As in DALI, a fraction is rounded first, and NaN is true.
    return map<Work, uint8_t>(from, to, count, [](Work x) {
      if constexpr (std::is_integral_v<Work>) return x != 0;
      return !((x < Work(0.5)) & (x > Work(-0.5)));
    });
  }
  if constexpr (std::is_floating_point_v<Work>) {
    if (type == DType::f32) return map<Work, float>(from, to, count, [](Work x) { return x; });
    if (type == DType::f64) return map<Work, double>(from, to, count, [](Work x) { return x; });
    if (type == DType::f16) {
      if constexpr (std::is_same_v<Work, float>) {
        map_vectors<F32, Halves>(from, to, count, [](F32 x) { return to_halves(x); });
      } else {
        for (int64_t i = 0; i < count; i += kBlock) {
          float block[kBlock];
          const int64_t length = std::min(kBlock, count - i);
          map<double, float>(from + i, block, length, [](double x) { return round_to_odd(x); });
          narrow(type, block, static_cast<uint8_t*>(to) + 2 * i, length);
        }
      }
      return;
    }
  }
  with_integer(type, [&]<class T>(T) {
    if constexpr (std::is_same_v<Work, float>) {
      round_floats<T>(from, to, count);
    } else if constexpr (std::is_same_v<Work, double>) {
      map<double, T>(from, to, count, [](double x) { return round_to<T>(x); });
    } else {
      map<int64_t, T>(from, to, count, [](int64_t x) {
        constexpr int64_t kHigh = sizeof(T) == 8 ? INT64_MAX : static_cast<int64_t>(kHighest<T>);
        return static_cast<T>(std::min(std::max(x, int64_t{kLowest<T>}), int64_t{kHigh}));
      });
    }
  });
}

template <class Work>
void normalise(const Work* from, Work* to, const float* mean, const float* scale, float shift,
               int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = (from[i] - mean[i]) * scale[i] + shift;
}

template <class To>
HR_INLINE To normalised(const uint8_t* from, F32 mean, F32 scale, float shift) {
  const F32 x = (load_bytes_as_floats(from) - mean) * scale + shift;
  if constexpr (std::is_same_v<To, F32>) return x;
  if constexpr (std::is_same_v<To, Halves>) return to_halves(x);
  if constexpr (std::is_same_v<To, Quarters>) return to_bytes(x);
}

// Elements [begin, end) of a row.
template <class To, bool kStreaming>
HR_INLINE void normalise_span(const uint8_t* from, uint8_t* to, int64_t begin, int64_t end,
                              const Affine& affine) {
  constexpr int64_t kSize = sizeof(To) / kFloats;
  const float shift = affine.shift;
  const auto pattern = [](const float* values, int64_t i) {
    return load<F32>(values + static_cast<uint64_t>(i) % Affine::kPeriod);
  };
  if (end - begin < kFloats) {
    uint8_t bytes[kFloats] = {};
    std::memcpy(bytes, from + begin, end - begin);
    const To last =
        normalised<To>(bytes, pattern(affine.mean, begin), pattern(affine.scale, begin), shift);
    std::memcpy(to + begin * kSize, &last, (end - begin) * kSize);
    return;
  }
  // Three vectors hold a whole number of periods.
  F32 mean[3], scale[3];
  for (int v = 0; v < 3; ++v) {
    mean[v] = pattern(affine.mean, begin + v * kFloats);
    scale[v] = pattern(affine.scale, begin + v * kFloats);
  }
  int64_t i = begin;
  const auto step = [&](int v) {
    const To result = normalised<To>(from + i, mean[v], scale[v], shift);
    kStreaming ? stream(to + i * kSize, result) : store(to + i * kSize, result);
    i += kFloats;
  };
  while (i + 3 * kFloats <= end) step(0), step(1), step(2);
  if (i + kFloats <= end) step(0);
  if (i + kFloats <= end) step(1);
  if (i < end) {
    i = end - kFloats;
    store(to + i * kSize,
          normalised<To>(from + i, pattern(affine.mean, i), pattern(affine.scale, i), shift));
  }
}

template <class To>
__attribute__((noinline)) void normalise_cached(const uint8_t* from, uint8_t* to, int64_t begin,
                                                int64_t end, const Affine& affine) {
  normalise_span<To, false>(from, to, begin, end, affine);
}

template <class To>
void normalise_rows(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
                    Extent extent, const Affine& affine, bool streaming) {
  constexpr int64_t kSize = sizeof(To) / kFloats;
  constexpr int64_t kLine = 64 / kSize;
  for (int64_t y = 0; y < extent.rows; ++y) {
    const uint8_t* bytes = from + y * from_pitch;
    uint8_t* row = to + y * to_pitch;
    const uintptr_t to_line = -reinterpret_cast<uintptr_t>(row) % 64;
    if (!streaming || sizeof(To) < 16 || to_line % kSize != 0 || extent.columns < 4 * kLine) {
      normalise_cached<To>(bytes, row, 0, extent.columns, affine);
      continue;
    }
    // Only whole cache lines gain from streaming.
    const int64_t begin = static_cast<int64_t>(to_line) / kSize;
    const int64_t end = begin + (extent.columns - begin) / kLine * kLine;
    if (end < extent.columns) __builtin_prefetch(row + end * kSize, 1);
    if (begin > 0) normalise_cached<To>(bytes, row, 0, begin, affine);
    normalise_span<To, true>(bytes, row, begin, end, affine);
    if (end < extent.columns) normalise_cached<To>(bytes, row, end, extent.columns, affine);
  }
}

void normalise_bytes(const uint8_t* from, ptrdiff_t from_pitch, DType type, uint8_t* to,
                     ptrdiff_t to_pitch, Extent extent, const Affine& affine, bool streaming) {
  const auto rows = type == DType::f32   ? normalise_rows<F32>
                    : type == DType::f16 ? normalise_rows<Halves>
                                         : normalise_rows<Quarters>;
  rows(from, from_pitch, to, to_pitch, extent, affine, streaming);
}

void end_streaming() {
#if defined(HR_X86)
  _mm_sfence();
#endif
}

}  // namespace

const kernels::CastLoops kCastLoops{
    {widen<float>, narrow<float>, normalise<float>},
    {widen<double>, narrow<double>, normalise<double>},
    {widen<int64_t>, narrow<int64_t>, nullptr},
    normalise_bytes,
    end_streaming,
};

}  // namespace headrace::HR_TARGET
