// The matching of boxes with anchors, by intersection over union.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// Anchors come in groups, which hold each coordinate side by side. Empty ones fill the last.
inline constexpr int kGroup = 16;
struct AnchorGroup {
  float left[kGroup], top[kGroup], right[kGroup], bottom[kGroup];
};

// For each anchor, puts `index` in `owners` if the ltrb `box` scores at least what `scores` has.
// Returns the last of the anchors that suit the box best, which may be a filler if none overlaps.
HR_PER_TARGET(int32_t offer_box(const float* box, int32_t index, const AnchorGroup* anchors,
                                int64_t groups, float* scores, int32_t* owners))

}  // namespace headrace::primitives
