// Turns stored sound into floats or integers at full scale.
#include "primitives/pcm.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/call.h"

namespace headrace::primitives {
namespace {

// The stored bits stay at the top, so a narrower type loses the lowest.
template <class T>
void shift_integers(const uint8_t* in, Coding coding, int64_t count, T* out) {
  const auto each = [&](auto top_aligned) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = static_cast<T>(top_aligned(i) >> (32 - 8 * sizeof(T)));
    }
  };
  const auto bits = [in](int64_t at, int shift) { return uint32_t{in[at]} << shift; };
  if (size_of(coding) == sizeof(T)) {
    std::memcpy(out, in, count * sizeof(T));
  } else if (coding == Coding::u8) {
    each([&](int64_t i) { return bits(i, 24) ^ 0x80000000U; });
  } else if (coding == Coding::i16) {
    each([&](int64_t i) { return bits(2 * i, 16) | bits(2 * i + 1, 24); });
  } else if (coding == Coding::i24) {
    each([&](int64_t i) { return bits(3 * i, 8) | bits(3 * i + 1, 16) | bits(3 * i + 2, 24); });
  } else {
    each([&](int64_t i) { return bits(4 * i + 2, 16) | bits(4 * i + 3, 24); });
  }
}

template <class T>
void round_to_integers(const float* in, int64_t count, T* out) {
  constexpr double kTop = std::numeric_limits<T>::max();
  for (int64_t i = 0; i < count; ++i) {
    const double value = std::isnan(in[i]) ? 0 : std::clamp(in[i] * kTop, -kTop - 1, kTop);
    out[i] = static_cast<T>(value + std::copysign(0.5, value));
  }
}

// In: bytes. Out: [frames][channels] or, for their average, [frames]. Numbers: the first frame's
// offset, the coding, and the stored channels.
Status unpack_pcm(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "unpack_pcm's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t offset = call.whole(0), code = call.whole(1), channels = call.whole(2);
  require(code > 0 && code <= static_cast<int>(Coding::f64) && channels > 0 && channels <= 65535,
          "unpack_pcm's coding");
  const auto coding = static_cast<Coding>(code);
  require(out.dtype == DType::f32 || out.dtype == DType::i16 || out.dtype == DType::i32,
          "unpack_pcm's type");
  require(out.rank == 1 || (out.rank == 2 && out.shape[1] == channels), "unpack_pcm's shape");
  const int64_t frames = out.shape[0], stride = channels * size_of(coding);
  require(offset >= 0 && frames <= (in.count() - offset) / stride, "unpack_pcm's range");

  const uint8_t* stored = in.data + offset;
  const int64_t kept = out.count() / frames;
  const bool floats = out.dtype == DType::f32, mixed = kept != channels;
  if (!floats && !mixed && coding < Coding::f32) {
    if (out.dtype == DType::i16) shift_integers(stored, coding, out.count(), out.as<int16_t>());
    if (out.dtype == DType::i32) shift_integers(stored, coding, out.count(), out.as<int32_t>());
    return {};
  }
  const int64_t block = std::max<int64_t>(2048 / channels, 1);  // stays in the first cache
  auto* apart = call.arena.allocate<float>(block * channels);
  auto* unrounded = call.arena.allocate<float>(block * kept);
  for (int64_t first = 0; first < frames; first += block) {
    const int64_t run = std::min(block, frames - first), at = first * kept;
    float* real = floats ? out.as<float>() + at : unrounded;
    const auto convert = HR_DISPATCH(pcm_to_floats);
    convert(stored + first * stride, coding, run * channels, mixed ? apart : real);
    if (mixed) HR_DISPATCH(average_channels)(apart, run, channels, real);
    if (out.dtype == DType::i16) round_to_integers(real, run * kept, out.as<int16_t>() + at);
    if (out.dtype == DType::i32) round_to_integers(real, run * kept, out.as<int32_t>() + at);
  }
  return {};
}
HR_KERNEL(unpack_pcm);

}  // namespace
}  // namespace headrace::primitives
