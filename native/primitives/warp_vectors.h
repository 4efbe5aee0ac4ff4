// Vectors of coordinates, for the warp kernel's *.simd.cpp files.
#pragma once

#include "core/simd.h"

namespace headrace::HR_TARGET::warp_vectors {

inline constexpr int kPixels = kFloats;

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

}  // namespace headrace::HR_TARGET::warp_vectors
