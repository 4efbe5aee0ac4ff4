// Filters of 8-bit images in 16-bit fixed point, and of others in floats.
#include "primitives/neighbours.h"

#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using primitives::SymmetricTaps;
using primitives::TapGroups;

// Two vectors of words in order, saturated. Only `room` bytes may be written.
HR_INLINE void store_bytes(uint8_t* to, I16 first, I16 second, int64_t room) {
  U8 bytes = pack_u8(first, second);
#if defined(HR_AVX512)
  bytes = U8(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), Raw(bytes)));
  if (room < kVectorBytes) return _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, room), Raw(bytes));
#elif defined(HR_AVX2)
  bytes = U8(_mm256_permute4x64_epi64(Raw(bytes), 0xD8));
#endif
  if (room >= kVectorBytes) return store(to, bytes);
  uint8_t last[kVectorBytes];
  store(last, bytes);
  std::memcpy(to, last, room);
}

template <int kVectors, class Store>
HR_INLINE void blur_block(const SymmetricTaps& taps, int64_t x, Store store_two) {
  I16 sum[kVectors];
  for (int i = 0; i < kVectors; ++i) {
    const I16 middle = load<I16>(taps.rows[0] + x + i * kWords);
    sum[i] = multiply_round(middle + middle, I16{} + taps.weight[0]);
  }
  for (int64_t k = 1; k <= taps.radius; ++k) {
    const int16_t *before = taps.rows[-k] + x, *after = taps.rows[k] + x;
    const I16 weight = I16{} + taps.weight[k];
    for (int i = 0; i < kVectors; ++i) {
      const I16 both = load<I16>(before + i * kWords) + load<I16>(after + i * kWords);
      sum[i] += multiply_round(both, weight);
    }
  }
  for (int i = 0; i < kVectors; i += 2) store_two(x + i * kWords, sum[i], sum[i + 1]);
}

// `taps` is a copy, which the stores cannot alias.
template <class Store>
HR_INLINE void blur(const SymmetricTaps taps, int64_t count, Store store_two) {
  int64_t x = 0;
  for (; x + 6 * kWords < count; x += 8 * kWords) blur_block<8>(taps, x, store_two);
  for (; x < count; x += 2 * kWords) blur_block<2>(taps, x, store_two);
}

template <int kVectors>
HR_INLINE void add_rows(const int16_t* const*& rows, int size, int64_t x, I16 (&sum)[kVectors]) {
  for (int i = 0; i < kVectors; ++i) sum[i] = load<I16>(*rows + x + i * kWords);
  const int16_t* const* const end = rows + size;
  while (++rows != end) {
    for (int i = 0; i < kVectors; ++i) sum[i] += load<I16>(*rows + x + i * kWords);
  }
}

template <int kVectors>
HR_INLINE void sum_block(const TapGroups& taps, uint8_t* to, int64_t x, int64_t count) {
  I32 low[kVectors], high[kVectors];
  for (int i = 0; i < kVectors; ++i) low[i] = high[i] = I32{} + (1 << taps.fraction_bits >> 1);
  const int16_t* const* rows = taps.rows;
  for (int64_t pair = 0; pair < taps.pairs; ++pair) {
    I16 first[kVectors], second[kVectors];
    add_rows(rows, taps.size[2 * pair], x, first);
    add_rows(rows, taps.size[2 * pair + 1], x, second);
    const I16 weights = I16(I32{} + load<int32_t>(taps.weight + 2 * pair));
    for (int i = 0; i < kVectors; ++i) {
      low[i] += multiply_add_pairs(zip<false>(first[i], second[i]), weights);
      high[i] += multiply_add_pairs(zip<true>(first[i], second[i]), weights);
    }
  }
  const auto words = [&](int i) {
    return pack_i16(low[i] >> taps.fraction_bits, high[i] >> taps.fraction_bits);
  };
  for (int i = 0; i < kVectors; i += 2, x += 2 * kWords) {
    store_bytes(to + x, words(i), words(i + 1), count - x);
  }
}

// V is a vector or a float.
template <class V, int kCount>
HR_INLINE void weigh_block(const float* const* rows, const float* weight, int64_t taps, float* to,
                           int64_t x) {
  constexpr int kStep = sizeof(V) / sizeof(*to);
  V sum[kCount];
  for (int i = 0; i < kCount; ++i) sum[i] = load<V>(rows[0] + x + i * kStep) * weight[0];
  for (int64_t k = 1; k < taps; ++k) {
    for (int i = 0; i < kCount; ++i) sum[i] += load<V>(rows[k] + x + i * kStep) * weight[k];
  }
  for (int i = 0; i < kCount; ++i) store(to + x + i * kStep, sum[i]);
}

}  // namespace

void bytes_to_words(const uint8_t* from, int16_t* to, int64_t count, int shift) {
  if (count < kWords) {
    for (int64_t x = 0; x < count; ++x) to[x] = static_cast<int16_t>(from[x] << shift);
    return;
  }
  const auto widen = [&](int64_t x) {
#if defined(HR_AVX512)
    const I16 words = I16(_mm512_cvtepu8_epi16(load<__m256i>(from + x)));
#elif defined(HR_AVX2)
    const I16 words = I16(_mm256_cvtepu8_epi16(load<__m128i>(from + x)));
#else
    const I16 words = I16(zip<false>(U8(U64{load<uint64_t>(from + x)}), U8{}));
#endif
    store(to + x, words << shift);
  };
#pragma GCC unroll 4
  for (int64_t x = 0; x < count - kWords; x += kWords) widen(x);
  widen(count - kWords);
}

void blur_to_words(const SymmetricTaps& taps, int16_t* to, int64_t count) {
  blur(taps, count, [to](int64_t x, I16 first, I16 second) {
    store(to + x, first);
    store(to + x + kWords, second);
  });
}

void blur_to_bytes(const SymmetricTaps& taps, uint8_t* to, int64_t count) {
  blur(taps, count, [to, count](int64_t x, I16 first, I16 second) {
    const I16 to_levels = I16{} + (1 << (15 - primitives::kBlurBits));
    store_bytes(to + x, multiply_round(first, to_levels), multiply_round(second, to_levels),
                count - x);
  });
}

void sum_groups(const TapGroups& shared, uint8_t* to, int64_t count) {
  const TapGroups taps = shared;  // a copy, which the stores cannot alias
  int64_t x = 0;
  for (; x + 2 * kWords < count; x += 4 * kWords) sum_block<4>(taps, to, x, count);
  if (x < count) sum_block<2>(taps, to, x, count);
}

void sum_floats(const float* const* rows, const float* weight, int64_t taps, float* to,
                int64_t count) {
  int64_t x = 0;
  for (; x + 8 * kFloats <= count; x += 8 * kFloats) weigh_block<F32, 8>(rows, weight, taps, to, x);
  for (; x < count && count >= 2 * kFloats; x += 2 * kFloats) {
    weigh_block<F32, 2>(rows, weight, taps, to, std::min(x, count - 2 * kFloats));
  }
  for (; x < count; ++x) weigh_block<float, 1>(rows, weight, taps, to, x);
}

}  // namespace headrace::HR_TARGET
