// What the decoder needs beyond core/simd.h, for *.simd.cpp files only.
#pragma once

#include <utility>

// GCC 12 takes the undefined operands in its own AVX-512 header for a mistake.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include "core/simd.h"
#pragma GCC diagnostic pop

#define HR_LAMBDA __attribute__((always_inline))
#define HR_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

namespace headrace::jpeg::HR_TARGET {

using namespace headrace::HR_TARGET;

// Calls `body` with 0 to kCount - 1 as constants, so that arrays stay in registers.
template <int kCount, class Body>
HR_INLINE void unroll(Body body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HR_LAMBDA {
    (body(std::integral_constant<int, kIndex>{}), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

// The same, until `body` returns false.
template <int kCount, class Body>
HR_INLINE bool all_of(Body body) {
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HR_LAMBDA {
    return (body(std::integral_constant<int, kIndex>{}) && ...);
  }(std::make_integer_sequence<int, kCount>{});
}

// Hides a value from the optimiser, which then has to have it ready here, in a register.
template <class T>
HR_INLINE void pin(T& value) {
  asm("" : "+r"(value));
}

HR_INLINE uint64_t low_bits(uint64_t value, unsigned count) {
#if defined(__BMI2__)
  return _bzhi_u64(value, count);
#else
  return value & ((uint64_t{1} << count) - 1);
#endif
}

// The place of the first byte that is 0xFF, or kVectorBytes.
HR_INLINE int find_ff(U8 bytes) {
#if defined(HR_AVX512)
  return static_cast<int>(_tzcnt_u64(_mm512_cmpeq_epi8_mask(Raw(bytes), _mm512_set1_epi8(-1))));
#elif defined(HR_X86)
  const auto found = static_cast<uint32_t>(HR_X86(movemask_epi8)(Raw(bytes == 0xFF)));
  return found == 0 ? kVectorBytes : __builtin_ctz(found);
#else
  const U64 found = U64(bytes == 0xFF);
  if ((found[0] | found[1]) == 0) return kVectorBytes;
  return found[0] != 0 ? __builtin_ctzll(found[0]) / 8 : 8 + __builtin_ctzll(found[1]) / 8;
#endif
}

template <class V>
HR_INLINE bool any_bit(V value) {
#if defined(HR_AVX512)
  return _mm512_test_epi32_mask(Raw(value), Raw(value)) != 0;
#elif defined(HR_AVX2)
  return !_mm256_testz_si256(Raw(value), Raw(value));
#else
  return (U64(value)[0] | U64(value)[1]) != 0;
#endif
}

// Half a vector of bytes, each widened.
HR_INLINE U16 load_widened(const uint8_t* from) {
#if defined(HR_AVX512)
  return U16(_mm512_cvtepu8_epi16(load<__m256i>(from)));
#elif defined(HR_AVX2)
  return U16(_mm256_cvtepu8_epi16(load<__m128i>(from)));
#else
  return U16(zip<false>(U8(U64{load<uint64_t>(from), 0}), U8{}));
#endif
}

// Four signed bytes become four 16-bit values.
HR_INLINE void widen_four(const uint8_t* from, uint8_t* to) {
#if defined(HR_AVX2) || defined(HR_AVX512)
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to),
                   _mm_cvtepi8_epi16(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
#elif defined(HR_NEON)
  store(to, vget_low_s16(vmovl_s8(load<int8x8_t>(from))));
#else
  const U8 bytes = U8(U32{load<uint32_t>(from), 0, 0, 0});
  store(to, U64(I16(zip<false>(bytes, bytes)) >> 8)[0]);
#endif
}

// Each lane holds a's even (kOdd: odd) 32-bit elements, then b's.
template <bool kOdd>
HR_INLINE I16 unzip32(I16 a, I16 b) {
#if defined(HR_X86)
  return I16(HR_X86(shuffle_ps)(F32(a), F32(b), kOdd ? 0xDD : 0x88));
#else
  return I16(__builtin_shufflevector(U32(a), U32(b), kOdd, kOdd + 2, kOdd + 4, kOdd + 6));
#endif
}

// How many of the 16 values are at most `value`. They are sorted.
HR_INLINE int count_at_most(const uint16_t* sorted, uint16_t value) {
  using Eight = uint16_t __attribute__((vector_size(16)));
  const auto low = load<Eight>(sorted) <= value, high = load<Eight>(sorted + 8) <= value;
#if defined(HR_X86)
  return __builtin_ctz(~_mm_movemask_epi8(_mm_packs_epi16(__m128i(low), __m128i(high))));
#else
  const U64 counts = U64(-(low + high));
  return static_cast<int>((counts[0] + counts[1]) * 0x0001000100010001 >> 48);
#endif
}

}  // namespace headrace::jpeg::HR_TARGET
