#include "kernels/taps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/filters.h"

namespace headrace::kernels {
namespace {

// Coordinates are held to this, far outside any image, so that `ceiling` can take them.
constexpr double kFar = 0x1p47;

// Where a position falls on a pixel boundary, the nearest and Gaussian filters jump, and DALI's
// float32 rounding decides which way. We follow its arithmetic while it is this close to the truth.
constexpr double kDrift = 0.25;

double bounded(double x) { return x > -kFar ? std::min(x, kFar) : -kFar; }

// Doubles of this size have no fraction, so adding it rounds. Unlike a cast, that vectorises.
constexpr double kRounder = 0x1.8p52;

double ceiling(double x) {
  const double nearest = x + kRounder - kRounder;
  // 1 if that rounded down. Adding zero clears the sign of a zero.
  return nearest + (0.5 - std::copysign(0.5, nearest - x + 0.0));
}

int64_t integer(double whole) {
  return std::bit_cast<int64_t>(whole + kRounder) - std::bit_cast<int64_t>(kRounder);
}

int64_t ceil_of(double x) { return integer(ceiling(x)); }
int64_t floor_of(double x) { return -ceil_of(-x); }

// The radius of the Gaussian as DALI has it, by way of sigma and a table's step, in float32.
float dali_gaussian_radius(double stretch) {
  const float sigma = static_cast<float>(static_cast<float>(stretch) * 0.5F / std::numbers::sqrt2);
  return 32 / (64 / (static_cast<float>(4 * std::numbers::sqrt2) * sigma));
}

class Geometry {
 public:
  explicit Geometry(const AxisMap& map)
      : begin(bounded(map.begin)),
        step((bounded(map.end) - begin) / static_cast<double>(std::max<int64_t>(map.size, 1))),
        stretch(map.antialias ? std::max(1.0, std::abs(step)) : 1),
        radius(stretch * (map.filter == Filter::lanczos3 ? 3
                          : map.filter == Filter::cubic  ? 2
                                                         : 1)),
        length(map.filter == Filter::nearest    ? 1
               : map.filter == Filter::gaussian ? ceil_of(2 * dali_gaussian_radius(stretch))
                                                : ceil_of(2 * radius)),
        // With its outside taps dropped, a filter must stay on the image to keep any weight.
        lowest_(map.edge == Edge::renormalise ? 0 : -kFar),
        highest_(map.edge == Edge::renormalise ? static_cast<double>(map.source_size) : kFar) {}

  double centre(double output) const {
    const double position = begin + (output + 0.5) * step;
    return std::min(std::max(position, lowest_), highest_);
  }

  // The index, with its fraction, at which the filter of an output begins.
  double left(double output) const { return centre(output) - (0.5 + radius); }

  const double begin;
  const double step;
  const double stretch;
  const double radius;
  const int64_t length;

 private:
  const double lowest_;
  const double highest_;
};

double unless_adrift(double theirs, double exact) {
  return std::abs(theirs - exact) < kDrift ? theirs : exact;
}

float dali_step(const AxisMap& map) {
  return (static_cast<float>(map.end) - static_cast<float>(map.begin)) /
         static_cast<float>(map.size);
}

// Pillow adds up steps in float64. DALI works in float32 from the corner of the region: it adds up
// steps too, except along the innermost axis.
template <class Real>
void find_nearest(const AxisPart& part, const Geometry& geometry, int64_t* start) {
  const AxisMap& map = part.map;
  constexpr bool kPillow = std::is_same_v<Real, double>;
  const double corner =
      kPillow ? 0
              : static_cast<double>(floor_of(bounded(std::max(0.0, std::min(map.begin, map.end)))));
  const Real origin = static_cast<Real>(geometry.begin) - static_cast<Real>(corner);
  const Real step = kPillow ? static_cast<Real>(geometry.step) : dali_step(map);
  const bool multiplies = !kPillow && part.innermost;
  Real sum = origin + step / 2;
  for (int64_t output = 0; !multiplies && output < map.first; ++output) sum += step;
  for (int64_t i = 0; i < part.count; ++i, sum += step) {
    const int64_t output = map.first + i;
    const Real theirs = multiplies ? origin + (static_cast<Real>(output) + Real(0.5)) * step : sum;
    start[part.reversed ? part.count - 1 - i : i] =
        floor_of(unless_adrift(corner + theirs, geometry.centre(output)));
  }
}

// Finds each output's first tap, and that tap's distance from the centre.
template <class Real>
void find_starts(const AxisPart& part, const Geometry& geometry, int64_t* start, Real* distance) {
  const AxisMap& map = part.map;
  const auto find = [&](auto rounded_left) {
    const Geometry local = geometry;  // a copy, which the stores cannot alias
    const double direction = part.reversed ? -1 : 1;
    constexpr int64_t kChunk = 1 << 30;  // an int index vectorises
    for (int64_t done = 0; done < part.count; done += kChunk) {
      const int count = static_cast<int>(std::min(kChunk, part.count - done));
      const double first =
          static_cast<double>(map.first + (part.reversed ? part.count - 1 - done : done));
      for (int i = 0; i < count; ++i) {
        const double output = first + direction * i, left = local.left(output);
        const double tap = ceiling(rounded_left(output, left));
        start[done + i] = integer(tap);
        distance[done + i] = static_cast<Real>(tap - left - local.radius);
      }
    }
  };
  if (map.filter != Filter::gaussian) return find([](double, double left) { return left; });
  const float step = dali_step(map);
  const float origin =
      static_cast<float>(map.begin) + (0.5F * step - 0.5F - dali_gaussian_radius(geometry.stretch));
  find([&](double output, double left) {
    return unless_adrift(static_cast<float>(output) * step + origin, left);
  });
}

template <class Real>
void weigh(const AxisMap& map, const Geometry& geometry, const Real* distance, Taps<Real>& taps) {
  const auto with = [&](auto shape) {
    const Real squeeze = static_cast<Real>(1 / geometry.stretch);
    for (int64_t k = 0; k < taps.length; ++k) {
      Real* weight = taps.weight + k * taps.count;
      const Real tap = static_cast<Real>(k);
      for (int64_t i = 0; i < taps.count; ++i) weight[i] = shape((distance[i] + tap) * squeeze);
    }
  };
  const bool pillow = map.edge == Edge::renormalise;
  switch (map.filter) {
    case Filter::cubic:
      if (pillow) return with([](Real x) { return filters::cubic(x); });
      return with([](Real x) { return filters::kSampledCubic(x); });
    case Filter::lanczos3:
      if (pillow) return with([](Real x) { return static_cast<Real>(filters::lanczos3(x)); });
      return with([](Real x) { return filters::kSampledLanczos3(x); });
    case Filter::gaussian:
      return with([](Real x) { return filters::kSampledGaussian(x); });
    default:
      return with([](Real x) { return filters::triangle(x); });
  }
}

template <class Real>
void drop_outside(int64_t source_size, Taps<Real>& taps) {
  for (int64_t i = 0; i < taps.count; ++i) {
    const int64_t start = taps.start[i];
    for (int64_t k = 0; k < taps.length && start + k < 0; ++k) taps.weight[k * taps.count + i] = 0;
    for (int64_t k = taps.length - 1; k >= 0 && start + k >= source_size; --k) {
      taps.weight[k * taps.count + i] = 0;
    }
  }
}

template <class Real>
void normalise(Taps<Real>& taps, Real* __restrict sum) {
  const int64_t count = taps.count;
  std::copy_n(taps.weight, count, sum);
  for (int64_t k = 1; k < taps.length; ++k) {
    for (int64_t i = 0; i < count; ++i) sum[i] += taps.weight[k * count + i];
  }
  for (int64_t k = 0; k < taps.length; ++k) {
    for (int64_t i = 0; i < count; ++i) taps.weight[k * count + i] /= sum[i];
  }
}

}  // namespace

int64_t tap_length(const AxisMap& map) { return Geometry(map).length; }

Interval footprint(const AxisMap& map, int64_t count) {
  const Geometry geometry(map);
  int64_t low = map.first, high = map.first + std::max<int64_t>(count, 1) - 1;
  if (geometry.step < 0) std::swap(low, high);
  if (map.filter == Filter::nearest) {
    low = floor_of(geometry.centre(low) - kDrift);
    high = floor_of(geometry.centre(high) + kDrift);
  } else {
    const double drift = map.filter == Filter::gaussian ? kDrift : 0;
    low = ceil_of(geometry.left(low) - drift);
    high = ceil_of(geometry.left(high) + drift) + geometry.length - 1;
  }
  const int64_t last = std::max<int64_t>(map.source_size - 1, 0);
  return {std::clamp<int64_t>(low, 0, last), std::clamp<int64_t>(high, 0, last) + 1};
}

int64_t AxisPart::trim() {
  const Interval needed = footprint(map, count);
  const int64_t begin = std::clamp<int64_t>(needed.begin - map.source_first, 0, source_extent - 1);
  const int64_t end = std::clamp<int64_t>(needed.end - map.source_first, begin + 1, source_extent);
  map.source_first += begin;
  source_extent = end - begin;
  return begin;
}

template <class Real>
Taps<Real> compute_taps(const AxisPart& part, Arena& arena) {
  const AxisMap& map = part.map;
  const Geometry geometry(map);
  // A region vastly larger than its image would have us fill the memory with weights.
  const double weights = static_cast<double>(geometry.length) * static_cast<double>(part.count);
  if (weights > 0x1p24 + 16 * static_cast<double>(map.source_size + map.size))
    throw std::bad_alloc();

  Taps<Real> taps{part.count, geometry.length, arena.allocate<int64_t>(part.count),
                  arena.allocate<Real>(geometry.length * part.count)};
  if (map.filter == Filter::nearest) {
    (map.edge == Edge::renormalise ? find_nearest<double> : find_nearest<float>)(part, geometry,
                                                                                 taps.start);
    std::fill_n(taps.weight, taps.count, Real(1));
  } else {
    Real* scratch = arena.allocate<Real>(part.count);
    find_starts(part, geometry, taps.start, scratch);
    weigh(map, geometry, scratch, taps);
    if (map.edge == Edge::renormalise) drop_outside(map.source_size, taps);
    normalise(taps, scratch);
  }
  const int64_t origin = map.source_first, lowest = -taps.length, highest = part.source_extent;
  for (int64_t& start : std::span(taps.start, taps.count)) {
    start = std::min(std::max(start - origin, lowest), highest);
  }
  return taps;
}

template Taps<float> compute_taps(const AxisPart&, Arena&);
template Taps<double> compute_taps(const AxisPart&, Arena&);

Taps<int32_t> compute_fixed_taps(const AxisPart& part, Arena& arena) {
  const Taps<float> real = compute_taps<float>(part, arena);
  const int64_t count = real.count;
  uint32_t* __restrict pairs = arena.allocate<uint32_t>((real.length + 1) / 2 * count);
  float* __restrict sum = arena.allocate<float>(count);
  std::fill_n(pairs, (real.length + 1) / 2 * count, 0);
  std::fill_n(sum, count, 0.0F);
  // Rounding the running sum, not each weight, keeps the errors from adding up. The offset makes
  // the sum positive, so that truncation rounds it.
  const auto rounded = [](float x) {
    return static_cast<int32_t>(x * (1 << fixed::kWeightBits) + 16384.5F);
  };
  for (int64_t k = 0; k < real.length; ++k) {
    const int shift = k % 2 * 16;
    for (int64_t i = 0; i < count; ++i) {
      const float before = sum[i];
      sum[i] += real.weight[k * count + i];
      pairs[k / 2 * count + i] |=
          static_cast<uint32_t>((rounded(sum[i]) - rounded(before)) & 0xFFFF) << shift;
    }
  }
  return {count, real.length, real.start, reinterpret_cast<int32_t*>(pairs)};
}

}  // namespace headrace::kernels
