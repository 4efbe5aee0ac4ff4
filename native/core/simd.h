// Vectors of the target's width, for *.simd.cpp files only.
//
// Arithmetic, shifts and comparisons are the compiler's vector extensions. The functions here are
// what those cannot express. As on x86, shuffles, zips and packs work within 128-bit lanes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(HR_AVX512)
#define HR_X86(op) _mm512_##op
#elif defined(HR_AVX2)
#define HR_X86(op) _mm256_##op
#elif defined(__x86_64__)
#define HR_X86(op) _mm_##op
#endif

#if defined(HR_X86)
#include <immintrin.h>
#elif defined(HR_NEON)
#include <arm_neon.h>
#endif

#define HR_INLINE inline __attribute__((always_inline))

namespace headrace::HR_TARGET {

#if defined(HR_AVX512)
inline constexpr int kVectorBytes = 64;
using Raw = __m512i;
#elif defined(HR_AVX2)
inline constexpr int kVectorBytes = 32;
using Raw = __m256i;
#else
inline constexpr int kVectorBytes = 16;
#if defined(HR_X86)
using Raw = __m128i;
#endif
#endif
// How many a vector holds.
inline constexpr int kLanes = kVectorBytes / 16;
inline constexpr int kFloats = kVectorBytes / 4;
inline constexpr int kWords = kVectorBytes / 2;

using U8 = uint8_t __attribute__((vector_size(kVectorBytes)));
using I16 = int16_t __attribute__((vector_size(kVectorBytes)));
using U16 = uint16_t __attribute__((vector_size(kVectorBytes)));
using I32 = int32_t __attribute__((vector_size(kVectorBytes)));
using U32 = uint32_t __attribute__((vector_size(kVectorBytes)));
using U64 = uint64_t __attribute__((vector_size(kVectorBytes)));
using F32 = float __attribute__((vector_size(kVectorBytes)));
using F64 = double __attribute__((vector_size(kVectorBytes)));

template <class V>
HR_INLINE V load(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof(V));
  return value;
}

template <class V>
HR_INLINE void store(void* to, V value) {
  std::memcpy(to, &value, sizeof(V));
}

// a[2i] * b[2i] + a[2i + 1] * b[2i + 1]
HR_INLINE I32 multiply_add_pairs(I16 a, I16 b) {
#if defined(HR_X86)
  return I32(HR_X86(madd_epi16)(Raw(a), Raw(b)));
#elif defined(HR_NEON)
  const int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return I32(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  U32 sum{};
  for (int i = 0; i < 8; ++i) sum[i / 2] += static_cast<uint32_t>(a[i] * b[i]);
  return I32(sum);
#endif
}

// (a * b + 2^14) >> 15. The targets disagree where both are -32768, so avoid that.
HR_INLINE I16 multiply_round(I16 a, I16 b) {
#if defined(HR_AVX2) || defined(HR_AVX512)
  return I16(HR_X86(mulhrs_epi16)(Raw(a), Raw(b)));
#elif defined(HR_X86)
  const U16 high = U16(_mm_mulhi_epi16(Raw(a), Raw(b)));
  return I16(high + high + ((((U16(a) * U16(b)) >> 14) + 1) >> 1));
#elif defined(HR_NEON)
  return I16(vqrdmulhq_s16(int16x8_t(a), int16x8_t(b)));
#else
  I16 product;
  for (int i = 0; i < 8; ++i) product[i] = static_cast<int16_t>((a[i] * b[i] + (1 << 14)) >> 15);
  return product;
#endif
}

// Each lane holds a's, then b's, saturated.
HR_INLINE I16 pack_i16(I32 a, I32 b) {
#if defined(HR_X86)
  return I16(HR_X86(packs_epi32)(Raw(a), Raw(b)));
#elif defined(HR_NEON)
  return I16(vqmovn_high_s32(vqmovn_s32(int32x4_t(a)), int32x4_t(b)));
#else
  I16 packed;
  for (int i = 0; i < 8; ++i) {
    packed[i] = static_cast<int16_t>(std::clamp<int>(i < 4 ? a[i] : b[i - 4], -32768, 32767));
  }
  return packed;
#endif
}

HR_INLINE U8 pack_u8(I16 a, I16 b) {
#if defined(HR_X86)
  return U8(HR_X86(packus_epi16)(Raw(a), Raw(b)));
#elif defined(HR_NEON)
  return U8(vqmovun_high_s16(vqmovun_s16(int16x8_t(a)), int16x8_t(b)));
#else
  U8 packed;
  for (int i = 0; i < 16; ++i) {
    packed[i] = static_cast<uint8_t>(std::clamp<int>(i < 8 ? a[i] : b[i - 8], 0, 255));
  }
  return packed;
#endif
}

// Each lane's bytes, picked by `index` (0 to 15; 0x80 gives zero).
HR_INLINE U8 shuffle_bytes(U8 bytes, U8 index) {
#if defined(HR_AVX2) || defined(HR_AVX512)
  return U8(HR_X86(shuffle_epi8)(Raw(bytes), Raw(index)));
#elif defined(HR_NEON)
  return U8(vqtbl1q_u8(uint8x16_t(bytes), uint8x16_t(index)));
#else
  U8 picked;
  for (int i = 0; i < 16; ++i) picked[i] = index[i] < 16 ? bytes[index[i] & 15] : 0;
  return picked;
#endif
}

// Alternates the elements of a's and b's low (kHigh: high) half of each lane.
template <bool kHigh, class V>
HR_INLINE V zip(V a, V b) {
  constexpr int kSize = sizeof(a[0]);
#if defined(HR_X86)
#define HR_ZIP(bits) \
  V(kHigh ? HR_X86(unpackhi_epi##bits)(Raw(a), Raw(b)) : HR_X86(unpacklo_epi##bits)(Raw(a), Raw(b)))
#elif defined(HR_NEON)
#define HR_ZIP(bits)                                                                         \
  V(kHigh ? vzip2q_u##bits(decltype(vdupq_n_u##bits(0))(a), decltype(vdupq_n_u##bits(0))(b)) \
          : vzip1q_u##bits(decltype(vdupq_n_u##bits(0))(a), decltype(vdupq_n_u##bits(0))(b)))
#endif
#if defined(HR_ZIP)
  if constexpr (kSize == 1) return HR_ZIP(8);
  if constexpr (kSize == 2) return HR_ZIP(16);
  if constexpr (kSize == 4) return HR_ZIP(32);
  if constexpr (kSize == 8) return HR_ZIP(64);
#undef HR_ZIP
#else
  V zipped;
  for (int i = 0; i < 16 / kSize; ++i) zipped[i] = (i % 2 ? b : a)[(kHigh ? 8 / kSize : 0) + i / 2];
  return zipped;
#endif
}

}  // namespace headrace::HR_TARGET
