// What the kernels should give, written for clarity in float64 and sharing no code with them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <vector>

#include "kernels/kernels.h"

namespace reference {

using headrace::DType;
using headrace::kernels::AxisMap;
using headrace::kernels::Edge;
using headrace::kernels::Filter;

// Holds every value of every dtype exactly, on x86-64 and on Linux for ARM.
using Exact = long double;

inline bool is_float(DType type) { return type >= DType::f16 && type <= DType::f64; }

template <class Visit>
auto with_type(DType type, Visit visit) {
  // clang-format off
  switch (type) {
    case DType::u16: return visit(uint16_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::u64: return visit(uint64_t{});
    case DType::i8: return visit(int8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    default: return visit(uint8_t{});
  }
  // clang-format on
}

inline Exact read(DType type, const uint8_t* from) {
  if (type == DType::f16) {
    const int bits = from[0] | from[1] << 8, exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
  }
  return with_type(type, [&](auto value) -> Exact {
    std::memcpy(&value, from, sizeof value);
    return value;
  });
}

// `x` is a value of the type.
inline void write(DType type, Exact x, uint8_t* to) {
  if (type == DType::f16) {
    const double size = std::abs(static_cast<double>(x));
    int bits = std::isnan(size) ? 0x7E00 : 0x7C00;
    if (std::isfinite(size)) {
      const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
      bits = (exponent + 14) * 1024 + static_cast<int>(std::ldexp(size, 10 - exponent));
    }
    to[0] = static_cast<uint8_t>(bits);
    to[1] = static_cast<uint8_t>(bits >> 8 | std::signbit(x) << 7);
    return;
  }
  with_type(type, [&](auto value) {
    value = static_cast<decltype(value)>(x);
    std::memcpy(to, &value, sizeof value);
  });
}

// To the type's range, if it is an integer type.
inline Exact saturate(DType type, Exact x) {
  if (is_float(type)) return x;
  return with_type(type, [&]<class T>(T) {
    return std::clamp<Exact>(x, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
  });
}

inline Exact cast(DType type, Exact x) {
  if (type == DType::f32) return static_cast<float>(x);
  if (type == DType::f64) return static_cast<double>(x);
  if (type == DType::f16) {
    if (!std::isfinite(x) || x == 0) return x;
    const int last_place = std::max(std::ilogb(x), -14) - 10;
    const Exact half = std::ldexp(std::nearbyint(std::ldexp(x, -last_place)), last_place);
    return std::abs(half) > 65504 ? half * INFINITY : half;
  }
  if (type == DType::boolean) return std::round(x) != 0;
  return std::isnan(x) ? 0 : saturate(type, std::round(x)) + 0.0L;  // with no negative zero
}

inline Exact stored(DType type, Exact x, const headrace::kernels::Store& store, int64_t index) {
  if (store.mean.empty()) return cast(type, x);
  const float mean = store.mean[store.mean.size() > 1 ? index : 0];
  const float scale = store.scale[store.mean.size() > 1 ? index : 0];
  if (type == DType::f64) return (static_cast<double>(x) - mean) * scale + store.shift;
  return cast(type, (static_cast<float>(x) - mean) * scale + store.shift);
}

inline int radius_of(Filter filter) {
  return filter == Filter::lanczos3 ? 3 : filter == Filter::cubic ? 2 : 1;
}

inline double curve(Filter filter, double x) {
  x = std::abs(x);
  if (x > radius_of(filter)) return 0;
  const double t = std::numbers::pi * x;
  if (filter == Filter::gaussian) return std::exp(-4 * x * x);
  if (filter == Filter::lanczos3) return x == 0 ? 1 : 3 * std::sin(t) * std::sin(t / 3) / (t * t);
  if (filter != Filter::cubic) return 1 - x;
  return x < 1 ? 1.5 * x * x * x - 2.5 * x * x + 1 : -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2;
}

// DALI joins samples of the curve, 1/32 apart, with straight lines.
inline double sampled_curve(Filter filter, double x) {
  const double below = std::floor(x * 32), share = x * 32 - below;
  return curve(filter, below / 32) * (1 - share) + curve(filter, (below + 1) / 32) * share;
}

struct Tap {
  int64_t index;
  double weight;
};

// Sets `tied` if the filter jumps so close by that rounding decides the result.
inline std::vector<Tap> taps_of(const AxisMap& map, int64_t output, bool& tied) {
  const double step = (map.end - map.begin) / static_cast<double>(map.size);
  const double centre = map.begin + (static_cast<double>(output) + 0.5) * step;
  const auto on_image = [&](double x) {
    return std::clamp<int64_t>(std::llround(x), 0, map.source_size - 1);
  };
  const auto near_whole = [](double x) { return std::abs(x - std::round(x)) < 2e-3; };
  if (map.filter == Filter::nearest) {
    tied |= near_whole(centre);
    return {{on_image(std::floor(centre)), 1}};
  }
  const double stretch = map.antialias ? std::max(1.0, std::abs(step)) : 1;
  const double radius = radius_of(map.filter) * stretch, left = centre - 0.5 - radius;
  if (map.filter == Filter::gaussian)
    tied |= near_whole(left) || (stretch > 1 && near_whole(2 * radius));
  const bool pillow = map.edge == Edge::renormalise;
  std::vector<Tap> taps;
  double sum = 0;
  for (double x = std::ceil(left); x < std::ceil(left) + std::ceil(2 * radius); ++x) {
    if (pillow && (x < 0 || x >= static_cast<double>(map.source_size))) continue;
    const auto shape = pillow && map.filter != Filter::gaussian ? curve : sampled_curve;
    taps.push_back({on_image(x), shape(map.filter, (x + 0.5 - centre) / stretch)});
    sum += taps.back().weight;
  }
  for (Tap& tap : taps) tap.weight /= sum;
  return taps;
}

// Resamples one axis of a packed array, and updates its shape.
inline void resample(std::vector<double>& values, std::vector<int64_t>& shape, int axis,
                     const AxisMap& map, bool& tied) {
  int64_t outer = 1, inner = 1;
  for (int i = 0; i < std::ssize(shape); ++i)
    (i < axis ? outer : inner) *= i == axis ? 1 : shape[i];
  std::vector<double> result(outer * map.size * inner);
  for (int64_t output = 0; output < map.size; ++output) {
    for (const Tap& tap : taps_of(map, output, tied)) {
      for (int64_t o = 0; o < outer; ++o) {
        double* to = &result[(o * map.size + output) * inner];
        const double* from = &values[(o * shape[axis] + tap.index) * inner];
        for (int64_t i = 0; i < inner; ++i) to[i] += tap.weight * from[i];
      }
    }
  }
  values = std::move(result);
  shape[axis] = map.size;
}

}  // namespace reference
