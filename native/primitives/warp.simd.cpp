// A run takes two passes: vectors turn coordinates into offsets and weights, and then pixels are
// fetched one by one, which beats the gather instructions of most processors.
#include "primitives/warp.h"

#include <utility>

#include "primitives/warp_vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace warp_vectors;
using primitives::warping::kLongestRun;
using primitives::warping::Plane;
using primitives::warping::Span;

constexpr int kWeightBits = 14;
constexpr int kOne = 1 << kWeightBits;

template <class Function>
HR_INLINE U8 each_lane(Function byte) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return U8{static_cast<uint8_t>(byte(static_cast<int>(kIndex % 16)))...};
  }(std::make_index_sequence<kVectorBytes>());
}

// The low or high 16 bits of each word, in both its halves.
template <int kHalf>
HR_INLINE U16 twice(U32 words) {
#if defined(HR_BASELINE)
  return U16(kHalf ? (words & 0xFFFF0000) | words >> 16 : (words & 0xFFFF) | words << 16);
#else
  return U16(
      shuffle_bytes(U8(words), each_lane([](int i) { return i / 4 * 4 + 2 * kHalf + i % 2; })));
#endif
}

HR_INLINE I16 magnitude(I16 value) {
#if defined(HR_AVX2) || defined(HR_AVX512)
  return I16(HR_X86(abs_epi16)(Raw(value)));
#else
  return value > 0 ? value : I16(-U16(value));
#endif
}

// Counts from the first pixel's centre.
HR_INLINE I32 to_fixed(F32 position) { return truncate(position * kOne) - kOne / 2; }

// For each position, two neighbours that are both inside the image, and their weights. Near or past
// the border these add up to less than one, and the fill value has the rest.
struct Taps {
  I32 first;
  U16 weights;
};

struct Axis {
  F32 low, high;
  I32 last_first;

  Axis(int32_t extent, bool fills)
      : low(splat(fills ? -0.5F : 0.5F)),
        high(static_cast<float>(extent) - low),
        last_first(I32{} + (extent - 2)) {}

  HR_INLINE Taps taps(F32 position) const {
    const I32 fixed = to_fixed(at_most(at_least(position, low), high));
    I32 first = fixed >> kWeightBits;
    first = first > 0 ? first : I32{};
    first = first < last_first ? first : last_first;
    // From -1 to 2 pixels past the first tap. 2 wraps around in 16 bits, and so does its weight.
    const U16 away = twice<0>(U32(fixed - (first << kWeightBits))) - U16(U32{} + (kOne << 16));
    const I16 weights = I16(kOne - U16(magnitude(I16(away))));
    return {first, U16(weights > 0 ? weights : I16{})};
  }
};

#if !defined(HR_BASELINE)

// Eight bytes for each of half a vector's pixels: the first or second two of every four.
template <int kHalf>
HR_INLINE U8 fetch(const uint8_t* data, const uint32_t* offsets) {
  const auto at = [&](int slot) { return data + offsets[slot / 2 * 4 + kHalf * 2 + slot % 2]; };
#if defined(HR_X86)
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

// Has `pixels(i)` make the words for a vector of pixels from i on, and stores `count` in all.
template <int kChannels, class Pixels>
HR_INLINE void store_run(uint8_t* out, int count, Pixels pixels) {
  alignas(64) uint8_t last[2 * kVectorBytes];
  int i = 0;
  for (; (count - i) * kChannels >= kVectorBytes; i += kPixels) {
    store_pixels<kChannels>(out + i * kChannels, pixels(i));
  }
  for (int j = i; j < count; j += kPixels) {
    store_pixels<kChannels>(last + (j - i) * kChannels, pixels(j));
  }
  std::memcpy(out + i * kChannels, last, static_cast<size_t>(count - i) * kChannels);
}

// Reads a word for each pixel of three bytes: for the image's last, the one that ends with it.
void copy_triples(const Plane& in, const int32_t* offsets, int count, uint8_t* out) {
  alignas(64) uint32_t starts[kLongestRun];
  const int32_t last = in.height * in.width * 3 - 4;
  for (int i = 0; i < count; i += kPixels) {
    const U32 wanted = load<U32>(offsets + i), limit = U32{} + static_cast<uint32_t>(last);
    store(starts + i, wanted < limit ? wanted : limit);
  }
  const uint8_t* const data = in.data;
  uint32_t fill = 0;
  if (in.fill) std::memcpy(&fill, in.fill, 3);
  store_run<3>(out, count, [&](int i) __attribute__((always_inline)) {
    const U32 words = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): set in whole vectors
      return U32{load<uint32_t>(data + starts[i + kIndex])...};
    }(std::make_index_sequence<kPixels>());
    const I32 wanted = load<I32>(offsets + i);
    return wanted < 0 ? U32{} + fill : wanted > last ? words >> 8 : words;
  });
}

#endif

template <int kChannels>
void linear(const Plane& in, const float* x, const float* y, int count, Span inner, uint8_t* out) {
  alignas(64) uint32_t offsets[kLongestRun];
  alignas(64) int16_t upper[kLongestRun][2], lower[kLongestRun][2];
  const int32_t stride = in.width * kChannels;
  const Axis columns(in.width, in.fill), rows(in.height, in.fill);
  // Products drop 15 bits, so one factor is doubled, short of overflowing.
  const auto doubled = [](U16 weights) { return I16(weights * 2 - (weights >> kWeightBits)); };
  const auto anywhere = [&](int i) __attribute__((always_inline)) {
    const Taps across = columns.taps(load<F32>(x + i)), down = rows.taps(load<F32>(y + i));
    store(offsets + i, down.first * stride + across.first * kChannels);
    const U16 above = twice<0>(U32(down.weights)), below = twice<1>(U32(down.weights));
    const I16 second = multiply_round(I16(across.weights), doubled(below));
    store(upper + i, multiply_round(I16(across.weights), doubled(above + below)) - second);
    store(lower + i, second);
  };
  int at = 0;
  for (; at < inner.begin; at += kPixels) anywhere(at);
  // The same bits, in half the steps.
  for (; at + kPixels <= inner.end; at += kPixels) {
    const I32 across = to_fixed(load<F32>(x + at)), down = to_fixed(load<F32>(y + at));
    store(offsets + at, (down >> kWeightBits) * stride + (across >> kWeightBits) * kChannels);
    const I32 right = across & (kOne - 1);
    const I16 weights = I16((kOne - right) | right << 16);
    const I16 second = multiply_round(weights, I16(twice<0>(U32(down & (kOne - 1)) * 2)));
    store(upper + at, weights - second);
    store(lower + at, second);
  }
  for (; at < count; at += kPixels) anywhere(at);

  const uint8_t* const data = in.data;
  const int16_t fill = in.fill ? *in.fill : 0;
  const int32_t base = fill * kOne + kOne / 2;
#if defined(HR_BASELINE)
  // Without byte shuffles, vectors do not pay.
  for (int i = 0; i < count; ++i) {
    const int a = upper[i][0], b = upper[i][1], c = lower[i][0], d = lower[i][1];
    const int rest = base - (a + b + c + d) * fill;
    const uint8_t *top = data + offsets[i], *bottom = top + stride;
    for (int k = 0; k < kChannels; ++k) {
      const int sum =
          a * top[k] + b * top[k + kChannels] + c * bottom[k] + d * bottom[k + kChannels];
      *out++ = static_cast<uint8_t>((sum + rest) >> kWeightBits);
    }
  }
#else
  store_run<kChannels>(out, count, [&](int i) __attribute__((always_inline)) {
    const I16 above = load<I16>(upper + i), below = load<I16>(lower + i);
    I32 sums[kChannels];
    std::fill_n(sums, kChannels, base - multiply_add_pairs(above + below, I16{} + fill));
    // The lower pair ends what is fetched, so that nothing past the image is read.
    add_row<kChannels, 0>(data, offsets + i, above, sums);
    add_row<kChannels, 8 - 2 * kChannels>(data + stride, offsets + i, below, sums);
    U32 words = U32(sums[0]) >> kWeightBits;
    for (int c = 1; c < kChannels; ++c) words |= U32(sums[c]) >> kWeightBits << 8 * c;
    return words;
  });
#endif
}

// A size of 0 stands for any. Negative offsets stand for the fill value.
template <size_t kSize>
void copy_pixels(const Plane& in, const int32_t* offsets, int count, uint8_t* out) {
  const size_t size = kSize ? kSize : static_cast<size_t>(in.pixel);
  const uint8_t *const data = in.data, *const fill = in.fill ? in.fill : data;
  for (int i = 0; i < count; ++i, out += size) {
    std::memcpy(out, offsets[i] < 0 ? fill : data + offsets[i], size);
  }
}

}  // namespace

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
#if !defined(HR_BASELINE)
  if (in.pixel == 3 && in.height * in.width > 1) return copy_triples(in, offsets, count, out);
#endif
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

void warp_linear(const Plane& in, const float* x, const float* y, int count, Span inner,
                 uint8_t* out) {
  switch (in.pixel) {
    case 1:
      return linear<1>(in, x, y, count, inner, out);
    case 2:
      return linear<2>(in, x, y, count, inner, out);
    case 3:
      return linear<3>(in, x, y, count, inner, out);
    default:
      return linear<4>(in, x, y, count, inner, out);
  }
}

}  // namespace headrace::HR_TARGET
