// What a filter finds beyond the ends of an axis.
#pragma once

#include "shared/portable.h"

namespace hr {

// The values are those of `Border` in _tape/primitives/convolve.py.
enum class Border : uint8_t { reflect_101, reflect_1001, wrap, clamp, constant };

// The index within `extent` whose value `index` has, or -1 for the constant.
inline int64_t index_inside(int64_t index, int64_t extent, Border border) {
  if (index >= 0 && index < extent) return index;
  if (border == Border::constant) return -1;
  if (border == Border::clamp || extent == 1) return index < 0 ? 0 : extent - 1;
  const int64_t period = border == Border::wrap          ? extent
                         : border == Border::reflect_101 ? 2 * extent - 2
                                                         : 2 * extent;
  const int64_t phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase - (border == Border::reflect_1001 ? 1 : 0);
}

}  // namespace hr
