// The headers in this folder are compiled into native/ as well, so that both sides give the same
// numbers. NVRTC has no standard headers, and this one stands in for them.
#pragma once

#if defined(__CUDACC_RTC__)
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
#define HR_ALWAYS_INLINE __forceinline__
#else
// NOLINTBEGIN(modernize-deprecated-headers): NVRTC has these names outside std
#include <math.h>
#include <stdint.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)
#define HR_ALWAYS_INLINE inline __attribute__((always_inline))
#endif

namespace hr {

inline constexpr double kPi = 3.141592653589793;

template <class To, class From>
HR_ALWAYS_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

}  // namespace hr
