// An affine map of each pixel's channels.
#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/loops.h"
#include "primitives/colour.h"
#include "primitives/planes.h"

namespace headrace::primitives {
namespace {

FloatMap combine(const Tensor& basis, const double* weights) {
  FloatMap map;
  map.outputs = static_cast<int>(basis.shape[1]);
  map.inputs = static_cast<int>(basis.shape[2]) - 1;
  for (int c = 0; c < map.outputs; ++c) {
    for (int i = 0; i <= map.inputs; ++i) {
      double sum = 0;
      for (int64_t k = 0; k < basis.shape[0]; ++k) {
        const double part = basis.as<const double>()[(k * map.outputs + c) * basis.shape[2] + i];
        if (part != 0) sum += weights[k] * part;
      }
      (i < map.inputs ? map.factor[c][i] : map.offset[c]) = static_cast<float>(sum);
    }
  }
  return map;
}

// Nothing for large numbers. With 11 bits, three factors are off by under a fifth of a level.
std::optional<FixedMap> to_fixed(const FloatMap& map) {
  FixedMap fixed;
  fixed.inputs = map.inputs;
  fixed.outputs = map.outputs;
  for (fixed.fraction_bits = 15; fixed.fraction_bits >= 11; --fixed.fraction_bits) {
    const auto unit = std::ldexp(1.0F, fixed.fraction_bits);
    bool fits = true;
    for (int c = 0; c < 3; ++c) {
      fits &= std::abs(map.offset[c]) < 0x1p14F;
      for (const float factor : map.factor[c]) fits &= std::abs(factor) * unit < 32767;
    }
    if (!fits) continue;
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < 3; ++i) {
        fixed.factor[c][i] = static_cast<int16_t>(std::lround(map.factor[c][i] * unit));
      }
      fixed.offset[c] = static_cast<int32_t>(std::lround((map.offset[c] + 0.5) * unit));
    }
    return fixed;
  }
  return std::nullopt;
}

// Whether each of three outputs is a copy of an input, which `source` then names.
bool only_copies(const FixedMap& map, int (&source)[3]) {
  const auto unit = static_cast<int>(std::ldexp(1, map.fraction_bits));
  for (int c = 0; c < 3; ++c) {
    source[c] = static_cast<int>(std::ranges::find(map.factor[c], unit) - map.factor[c]);
    const bool alone = std::ranges::count(map.factor[c], 0) == 2;
    if (source[c] == 3 || !alone || map.offset[c] != unit / 2) return false;
  }
  return true;
}

bool map_bytes(const uint8_t* from, uint8_t* to, int64_t pixels, const FloatMap& map) {
  if (map.inputs == 1 && map.outputs == 1) {
    const float gain = map.factor[0][0], offset = map.offset[0];
    if (!(std::abs(gain) < 0x1p20F && std::abs(offset) < 0x1p28F)) return false;
    HR_DISPATCH(scale_bytes)(from, to, pixels, gain, offset);
    return true;
  }
  const std::optional<FixedMap> fixed = to_fixed(map);
  if (!fixed) return false;
  if (int source[3]; only_copies(*fixed, source)) {
    HR_DISPATCH(pick_bytes)(from, to, pixels, map.inputs, source);
  } else {
    HR_DISPATCH(mix_bytes)(from, to, pixels, *fixed);
  }
  return true;
}

void map_pixels(const Tensor& in, const Tensor& out, int64_t first, int64_t pixels,
                const FloatMap& map) {
  const int64_t in_step = map.inputs * size_of(in.dtype);
  const int64_t out_step = map.outputs * size_of(out.dtype);
  const uint8_t* from = in.data + first * in_step;
  uint8_t* to = out.data + first * out_step;
  if (in.dtype == DType::u8 && out.dtype == DType::u8 && map_bytes(from, to, pixels, map)) return;

  constexpr int64_t kChunk = 512;
  alignas(64) float before[3 * kChunk], after[3 * kChunk];
  const kernels::Casts<float>& casts = HR_DISPATCH(kCastLoops).floats;
  const bool widens = in.dtype != DType::f32, narrows = out.dtype != DType::f32;
  for (; pixels > 0; pixels -= kChunk) {
    const int64_t count = std::min(pixels, kChunk);
    if (widens) casts.widen(in.dtype, from, before, count * map.inputs);
    HR_DISPATCH(mix_floats)(widens ? before : reinterpret_cast<const float*>(from),
                            narrows ? after : reinterpret_cast<float*>(to), count, map);
    if (narrows) casts.narrow(out.dtype, after, to, count * map.outputs);
    from += count * in_step;
    to += count * out_step;
  }
}

// In: the data, any numbers per frame, and the basis. Numbers: the weights, as FrameNumbers.
Status colour_matrix(const Call& call) {
  require(call.in.size() >= 2 && call.out.size() == 1, "colour_matrix's operands");
  const Tensor &in = call.in[0], &basis = call.in.back(), &out = call.out[0];
  const FrameNumbers weights(call, 0, 1);
  require(basis.dtype == DType::f64 && basis.rank == 3 && basis.shape[0] == weights.size(),
          "colour_matrix's basis");
  const int64_t outputs = basis.shape[1], inputs = basis.shape[2] - 1;
  require((inputs == 1 || inputs == 3) && (outputs == 1 || outputs == 3) &&
              in.count() / inputs * outputs == out.count(),
          "colour_matrix's channels");
  const int64_t cut = weights.frame_axis() + 1;
  const int64_t parts = count_between(in, 0, cut), pixels = in.count() / parts / inputs;
  for (int64_t part = 0; part < parts; ++part) {
    map_pixels(in, out, part * pixels, pixels, combine(basis, weights.of(cut, part)));
  }
  return {};
}
HR_KERNEL(colour_matrix);

}  // namespace
}  // namespace headrace::primitives
