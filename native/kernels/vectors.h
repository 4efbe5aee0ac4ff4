// What the kernels need beyond core/simd.h. For *.simd.cpp files only.
#pragma once

#include <cstddef>

// GCC 12 warns about the deliberately undefined values in its own AVX-512 header.
#if defined(HR_AVX512) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include "core/simd.h"

namespace headrace::HR_TARGET {

using Halves = uint16_t __attribute__((vector_size(kVectorBytes / 2)));
using HalfBytes = uint8_t __attribute__((vector_size(kVectorBytes / 2)));
using Quarters = uint8_t __attribute__((vector_size(kVectorBytes / 4)));

// Lane i is the 16 bytes at `address(i)`.
template <class V, class Address>
HR_INLINE V load_lanes(Address address) {
#if defined(HR_AVX512)
  __m512i lanes = _mm512_broadcast_i32x4(load<__m128i>(address(0)));
  lanes = _mm512_mask_broadcast_i32x4(lanes, 0x00F0, load<__m128i>(address(1)));
  lanes = _mm512_mask_broadcast_i32x4(lanes, 0x0F00, load<__m128i>(address(2)));
  return V(_mm512_mask_broadcast_i32x4(lanes, 0xF000, load<__m128i>(address(3))));
#elif defined(HR_AVX2)
  return V(_mm256_set_m128i(load<__m128i>(address(1)), load<__m128i>(address(0))));
#else
  return load<V>(address(0));
#endif
}

// Lane i goes to `address(i)`, in the order of i.
template <class V, class Address>
HR_INLINE void store_lanes(Address address, V lanes) {
#if defined(HR_AVX512)
  store(address(0), _mm512_castsi512_si128(Raw(lanes)));
  store(address(1), _mm512_extracti32x4_epi32(Raw(lanes), 1));
  store(address(2), _mm512_extracti32x4_epi32(Raw(lanes), 2));
  store(address(3), _mm512_extracti32x4_epi32(Raw(lanes), 3));
#elif defined(HR_AVX2)
  store(address(0), _mm256_castsi256_si128(Raw(lanes)));
  store(address(1), _mm256_extracti128_si256(Raw(lanes), 1));
#else
  store(address(0), lanes);
#endif
}

// Within each lane, element j of rows[i] becomes element i of rows[j].
template <class V, int kRows>
HR_INLINE void transpose_lanes(V (&rows)[kRows]) {
  static_assert(kRows * sizeof(rows[0][0]) == 16);
#pragma GCC unroll 4
  for (int round = 1; round < kRows; round *= 2) {
    V zipped[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows / 2; ++i) {
      zipped[2 * i] = zip<false>(rows[i], rows[i + kRows / 2]);
      zipped[2 * i + 1] = zip<true>(rows[i], rows[i + kRows / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) rows[i] = zipped[i];
  }
}

// A store that bypasses the cache, where the target has one. `to` is aligned to sizeof(V).
template <class V>
HR_INLINE void stream(void* to, V value) {
#if defined(HR_AVX512)
  if constexpr (sizeof(V) == 64) return _mm512_stream_si512(static_cast<Raw*>(to), Raw(value));
#endif
#if defined(HR_AVX512) || defined(HR_AVX2)
  if constexpr (sizeof(V) == 32) {
    return _mm256_stream_si256(static_cast<__m256i*>(to), __m256i(value));
  }
#endif
#if defined(HR_X86)
  if constexpr (sizeof(V) == 16) return _mm_stream_si128(static_cast<__m128i*>(to), __m128i(value));
#endif
  store(to, value);
}

// kFloats bytes, as floats.
HR_INLINE F32 load_bytes_as_floats(const uint8_t* from) {
#if defined(HR_AVX512)
  const I32 wide = I32(_mm512_cvtepu8_epi32(load<__m128i>(from)));
#elif defined(HR_AVX2)
  const I32 wide = I32(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from))));
#else
  const I32 wide = I32(zip<false>(U16(zip<false>(U8(U32{load<uint32_t>(from)}), U8{})), U16{}));
#endif
  return __builtin_convertvector(wide, F32);
}

// Saturates to [low, high], rounds halves away from zero and takes NaN to 0.
HR_INLINE I32 round_between(F32 x, float low, float high) {
  // Adding 0.5 itself would carry the float just below 0.5 up to 1.
  constexpr int32_t kAlmostHalf = 0x3EFFFFFF;
  if (low != 0) x = F32(I32(x) & (x == x));
  x = x > low ? x : F32{} + low;
  x = x < high ? x : F32{} + high;
  const I32 sign = low != 0 ? I32(x) & INT32_MIN : I32{};
  return __builtin_convertvector(x + F32(sign | kAlmostHalf), I32);
}

HR_INLINE Quarters to_bytes(F32 x) {
  const I32 whole = round_between(x, 0, 255);
#if defined(HR_AVX512)
  return Quarters(_mm512_cvtepi32_epi8(Raw(whole)));
#elif defined(HR_AVX2)
  const __m128i words =
      _mm_packs_epi32(_mm256_castsi256_si128(Raw(whole)), _mm256_extracti128_si256(Raw(whole), 1));
  return Quarters(_mm_cvtsi128_si64(_mm_packus_epi16(words, words)));
#else
  const I16 words = pack_i16(whole, whole);
  return Quarters(U32(pack_u8(words, words))[0]);
#endif
}

// IEEE rounding: ties to even, and overflow to infinity.
HR_INLINE Halves to_halves(F32 x) {
#if defined(HR_AVX512) || defined(HR_AVX2)
  return Halves(HR_X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(HR_NEON)
  return Halves(vcvt_f16_f32(float32x4_t(x)));
#else
  const I32 size = I32(x) & INT32_MAX;
  // The last place of 0.5 is worth 2^-24, like that of a subnormal half, so the sum rounds to one.
  const I32 subnormal = I32(F32(size) + 0.5F) - (126 << 23);
  const I32 normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13;
  I32 half = size < (113 << 23) ? subnormal : normal;
  half = size >= (143 << 23) ? I32{} + 0x7C00 : half;
  half = size > (255 << 23) ? ((size >> 13) & 0x3FF) | 0x7E00 : half;
  half |= (I32(x) >> 31) << 15;
  return Halves(U64(pack_i16(half, half))[0]);
#endif
}

HR_INLINE F32 from_halves(Halves x) {
#if defined(HR_AVX512)
  return _mm512_cvtph_ps(__m256i(x));
#elif defined(HR_AVX2)
  return _mm256_cvtph_ps(__m128i(x));
#elif defined(HR_NEON)
  return F32(vcvt_f32_f16(float16x4_t(x)));
#else
  const I32 half = __builtin_convertvector(x, I32);
  const I32 size = half & 0x7FFF;
  const I32 subnormal = I32(__builtin_convertvector(size, F32) * 0x1p-24F);
  I32 bits = size < 0x400 ? subnormal : (size << 13) + (112 << 23);
  bits = size >= 0x7C00 ? bits | (255 << 23) : bits;
  bits = size > 0x7C00 ? bits | (1 << 22) : bits;  // a NaN comes out quiet
  return F32(U32(bits) | (U32(half & 0x8000) << 16));
#endif
}

}  // namespace headrace::HR_TARGET
