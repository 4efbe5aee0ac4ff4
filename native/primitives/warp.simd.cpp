// A run takes two passes: vectors turn coordinates into offsets and weights, and then pixels are
// fetched one by one, which beats the gather instructions of most processors.
#include "primitives/warp.h"

#include <utility>

#include "core/simd.h"

namespace headrace::HR_TARGET {
namespace {

using primitives::warping::kLongestRun;
using primitives::warping::Plane;

constexpr int kPixels = kVectorBytes / 4;
constexpr int kWeightBits = 14;

HR_INLINE F32 splat(float value) { return value - F32{}; }

// These two give `limit` for a NaN.
HR_INLINE F32 at_least(F32 value, F32 limit) {
#if defined(HR_AVX512)
  return F32(_mm512_maskz_max_ps(0xFFFF, __m512(value), __m512(limit)));
#elif defined(HR_X86)
  return HR_X86(max_ps)(value, limit);
#else
  return value > limit ? value : limit;
#endif
}

HR_INLINE F32 at_most(F32 value, F32 limit) {
#if defined(HR_AVX512)
  return F32(_mm512_maskz_min_ps(0xFFFF, __m512(value), __m512(limit)));
#elif defined(HR_X86)
  return HR_X86(min_ps)(value, limit);
#else
  return value < limit ? value : limit;
#endif
}

HR_INLINE I32 truncate(F32 value) { return __builtin_convertvector(value, I32); }
HR_INLINE F32 widen(I32 value) { return __builtin_convertvector(value, F32); }

HR_INLINE F32 count_from(int first) {
  constexpr int32_t kCounts[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return widen(load<I32>(kCounts) + first);
}

// Two neighbours that are both inside the image, and their weights. Near or past the
// border these add up to less than one, and the fill value has the rest.
struct Taps {
  I32 first;
  I32 weights;  // two of 16 bits
};

constexpr int kOne = 1 << kWeightBits;

HR_INLINE I16 at_least_zero(I16 value) { return value > 0 ? value : I16{}; }

HR_INLINE Taps taps_of(F32 position, F32 low, F32 high, F32 last_first) {
  position = at_most(at_least(position - 0.5F, low), high);
  const I32 first = truncate(at_most(at_least(position, F32{}), last_first));
  // From -1 to 2 pixels past the first tap. 2 wraps around in 16 bits, and so does its weight.
  const I32 past = truncate((position - widen(first)) * kOne + (kOne + 0.5F)) - kOne;
  const I16 away = I16((U32(past) & 0xFFFF) | U32(past - kOne) << 16);
  return {first, I32(at_least_zero(I16(kOne - U16(away > 0 ? away : I16(-U16(away))))))};
}

// Eight bytes for each of half a vector's pixels: the first or second two of every four.
template <int kHalf>
HR_INLINE U8 fetch(const uint8_t* data, const uint32_t* offsets) {
  const auto at = [&](int slot) { return data + offsets[slot / 2 * 4 + kHalf * 2 + slot % 2]; };
#if defined(HR_AVX2) || defined(HR_AVX512)
  // Loads broadcast for free, and blends run on any port, unlike inserts.
  const auto four = [&](int slot) {
    const auto one = [&](int i) { return _mm256_set1_epi64x(load<int64_t>(at(slot + i))); };
    return _mm256_blend_epi32(_mm256_blend_epi32(one(0), one(1), 0x0C),
                              _mm256_blend_epi32(one(2), one(3), 0xC0), 0xF0);
  };
#if defined(HR_AVX512)
  return U8(_mm512_maskz_inserti64x4(0xFF, _mm512_castsi256_si512(four(0)), four(4), 1));
#else
  return U8(four(0));
#endif
#else
  return U8(U64{load<uint64_t>(at(0)), load<uint64_t>(at(1))});
#endif
}

template <class Function>
HR_INLINE U8 each_lane(Function byte) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return U8{static_cast<uint8_t>(byte(static_cast<int>(kIndex % 16)))...};
  }(std::make_index_sequence<kVectorBytes>());
}

// The low or high half of each of a's lanes, and then that of b's.
template <size_t kHalf>
HR_INLINE U64 halves(U64 a, U64 b) {
#if defined(HR_AVX512)
  // GCC 12 warns about its own header for the plain form.
  return U64(kHalf ? _mm512_maskz_unpackhi_epi64(0xFF, Raw(a), Raw(b))
                   : _mm512_maskz_unpacklo_epi64(0xFF, Raw(a), Raw(b)));
#else
  return zip<kHalf == 1>(a, b);
#endif
}

// Adds one row's weighted pairs of pixels to `sums`. They lie `kSkip` bytes into what is fetched.
template <int kChannels, int kSkip>
HR_INLINE void add_row(const uint8_t* data, const uint32_t* offsets, I16 weights, I32* sums) {
  // Each word gets two channels of the left pixel, then the same two of the right one.
  const U8 order = each_lane([](int i) {
    const int channel = i / 8 * 2 + i % 2;
    return channel < kChannels ? i / 4 % 2 * 8 + kSkip + i / 2 % 2 * kChannels + channel : 0x80;
  });
  const U64 a = U64(shuffle_bytes(fetch<0>(data - kSkip, offsets), order));
  const U64 b = U64(shuffle_bytes(fetch<1>(data - kSkip, offsets), order));
  const U16 pairs[] = {U16(halves<0>(a, b)), U16(halves<1>(a, b))};
  for (int channel = 0; channel < kChannels; ++channel) {
    const U16 two = pairs[channel / 2];
    const U16 one = channel % 2 ? two >> 8 : channel + 1 < kChannels ? two & 0xFF : two;
    sums[channel] += multiply_add_pairs(I16(one), weights);
  }
}

// Stores the first `kChannels` bytes of each word, and up to a vector's length of anything.
template <int kChannels>
HR_INLINE void store_pixels(uint8_t* to, U32 words) {
  if constexpr (kChannels == 4) return store(to, words);
  const U8 order = each_lane([](int i) { return (i / kChannels * 4 + i % kChannels) % 16; });
  const U8 packed = shuffle_bytes(U8(words), order);
#if defined(HR_AVX2) || defined(HR_AVX512)
  const U32 places = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return U32{(kIndex / kChannels * 4 + kIndex % kChannels) % kPixels...};
  }(std::make_index_sequence<kPixels>());
#endif
#if defined(HR_AVX512)
  store(to, _mm512_maskz_permutexvar_epi32(0xFFFF, Raw(places), Raw(packed)));
#elif defined(HR_AVX2)
  store(to, _mm256_permutevar8x32_epi32(Raw(packed), Raw(places)));
#else
  store(to, packed);
#endif
}

template <int kChannels>
void linear(const Plane& in, const float* x, const float* y, int count, uint8_t* out) {
  alignas(64) uint32_t offsets[kLongestRun];
  alignas(64) int32_t upper[kLongestRun], lower[kLongestRun];
  alignas(64) uint8_t run[kLongestRun * kChannels + kVectorBytes];
  const int32_t stride = in.width * kChannels;
  const float beyond = in.fill ? 1 : 0;
  const float width = static_cast<float>(in.width), height = static_cast<float>(in.height);
  const F32 low = splat(-beyond);
  const U8 firsts = each_lane([](int i) { return i / 4 * 4 + i % 2; });
  for (int i = 0; i < count; i += kPixels) {
    const Taps across = taps_of(load<F32>(x + i), low, splat(width - 1 + beyond), splat(width - 2));
    const Taps down = taps_of(load<F32>(y + i), low, splat(height - 1 + beyond), splat(height - 2));
    store(offsets + i, down.first * stride + across.first * kChannels);
    // The product drops 15 bits, so one factor is doubled, short of overflowing.
    const I16 doubled = I16(U16(across.weights) * 2 - (U16(across.weights) >> kWeightBits));
    store(upper + i, multiply_round(doubled, I16(shuffle_bytes(U8(down.weights), firsts))));
    store(lower + i, multiply_round(doubled, I16(shuffle_bytes(U8(down.weights), firsts + 2))));
  }

  const uint8_t* const data = in.data;
  const int16_t level = in.fill ? *in.fill : 0;
  const I16 fill = I16{} + level;
  const int32_t base = level * kOne + kOne / 2;
  for (int i = 0; i < count; i += kPixels) {
    const I16 above = load<I16>(upper + i), below = load<I16>(lower + i);
    I32 sums[kChannels];
    std::fill_n(sums, kChannels, base - multiply_add_pairs(above + below, fill));
    // The lower pair ends what is fetched, so that nothing past the image is read.
    add_row<kChannels, 0>(data, offsets + i, above, sums);
    add_row<kChannels, 8 - 2 * kChannels>(data + stride, offsets + i, below, sums);
    U32 words = U32(sums[0]) >> kWeightBits;
    for (int c = 1; c < kChannels; ++c) words |= U32(sums[c]) >> kWeightBits << 8 * c;
    store_pixels<kChannels>(run + i * kChannels, words);
  }
  std::memcpy(out, run, static_cast<size_t>(count) * kChannels);
}

// A size of 0 stands for any. Negative offsets stand for the fill value.
template <size_t kSize>
void copy_pixels(const Plane& in, const int32_t* offsets, int count, uint8_t* out) {
  const size_t size = kSize ? kSize : static_cast<size_t>(in.pixel);
  const uint8_t *const data = in.data, *const fill = in.fill;
  for (int i = 0; i < count; ++i, out += size) {
    std::memcpy(out, offsets[i] < 0 ? fill : data + offsets[i], size);
  }
}

}  // namespace

void warp_ramp(float* to, int count, float first, float slope, float offset) {
  for (int i = 0; i < count; i += kPixels) store(to + i, (count_from(i) + first) * slope + offset);
}

void warp_bulge(float* x, float* y, int count, float first, float dy, float radius, float middle_x,
                float middle_y) {
  for (int i = 0; i < count; ++i) {
    const float dx = first + static_cast<float>(i);
    const float scale = __builtin_sqrtf(dx * dx + dy * dy) / radius;
    x[i] = middle_x + scale * dx;
    y[i] = middle_y + scale * dy;
  }
}

void warp_grid(float* x, float* y, int count, float first, float row, float tile, float side) {
  const auto covered = [&](F32 place) {
    const F32 tiles = at_most(at_least(place / tile, splat(-0x1p30F)), splat(0x1p30F));
    const I32 toward_zero = truncate(tiles);
    return place - widen(toward_zero + (widen(toward_zero) > tiles)) * tile < side;
  };
  for (int i = 0; i < count; i += kPixels) {
    const I32 masked = covered(load<F32>(x + i)) & covered(load<F32>(y + i));
    store(x + i, masked ? splat(-1) : count_from(i) + first);
    store(y + i, splat(row));
  }
}

void warp_nearest(const Plane& in, const float* x, const float* y, int count, uint8_t* out) {
  alignas(64) int32_t offsets[kLongestRun];
  const F32 width = splat(static_cast<float>(in.width));
  const F32 height = splat(static_cast<float>(in.height));
  const int32_t outside = in.fill ? -1 : 0;
  for (int i = 0; i < count; i += kPixels) {
    const F32 across = load<F32>(x + i), down = load<F32>(y + i);
    const I32 column = truncate(at_most(at_least(across, F32{}), width - 1));
    const I32 row = truncate(at_most(at_least(down, F32{}), height - 1));
    const I32 inside = (across >= 0) & (across < width) & (down >= 0) & (down < height);
    store(offsets + i, (row * in.width + column) * in.pixel | (~inside & outside));
  }
  switch (in.pixel) {
    case 1:
      return copy_pixels<1>(in, offsets, count, out);
    case 3:
      return copy_pixels<3>(in, offsets, count, out);
    case 4:
      return copy_pixels<4>(in, offsets, count, out);
    case 12:
      return copy_pixels<12>(in, offsets, count, out);
    default:
      return copy_pixels<0>(in, offsets, count, out);
  }
}

void warp_linear(const Plane& in, const float* x, const float* y, int count, uint8_t* out) {
  switch (in.pixel) {
    case 1:
      return linear<1>(in, x, y, count, out);
    case 2:
      return linear<2>(in, x, y, count, out);
    case 3:
      return linear<3>(in, x, y, count, out);
    default:
      return linear<4>(in, x, y, count, out);
  }
}

}  // namespace headrace::HR_TARGET
