// Gives each anchor the box that suits it best, as in "SSD: Single Shot MultiBox Detector".
#include "primitives/anchors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/call.h"

namespace headrace::primitives {
namespace {

using Centred = std::array<float, 4>;  // x, y, width and height

Centred centred(const float* ltrb) {
  return {(ltrb[0] + ltrb[2]) * 0.5f, (ltrb[1] + ltrb[3]) * 0.5f, ltrb[2] - ltrb[0],
          ltrb[3] - ltrb[1]};
}

struct Offsets {
  float scale;
  Centred means, stds;

  Centred between(const Centred& box, const Centred& anchor) const {
    Centred offset;
    for (int axis = 0; axis < 2; ++axis) {
      const float unit = anchor[2 + axis] * scale;
      offset[axis] = (box[axis] * scale - anchor[axis] * scale) / unit;
      offset[2 + axis] = std::log(box[2 + axis] * scale / unit);
    }
    for (int i = 0; i < 4; ++i) offset[i] = (offset[i] - means[i]) / stds[i];
    return offset;
  }
};

// In: ltrb boxes, their labels, the anchors in groups, and the anchors centred. Out: a box and a
// label for each anchor. Numbers: the score to pass, whether to give offsets, then Offsets.
Status match_anchors(const Call& call) {
  require(call.in.size() == 4 && call.out.size() == 2, "match_anchors' operands");
  const Tensor &labels = call.in[1], &out_labels = call.out[1];
  const int64_t boxes = labels.count(), count = out_labels.count();
  const int64_t groups = (count + kGroup - 1) / kGroup, label_size = size_of(labels.dtype);
  const auto holds = [](const Tensor& floats, int64_t rows) {
    return floats.dtype == DType::f32 && floats.count() == 4 * rows && rows < INT32_MAX - kGroup;
  };
  require(holds(call.in[0], boxes) && holds(call.in[2], groups * kGroup) &&
              holds(call.in[3], count) && holds(call.out[0], count) &&
              labels.dtype == out_labels.dtype,
          "match_anchors' shapes");
  const auto number = [&](int index) { return static_cast<float>(call.number(index)); };
  const bool relative = call.whole(1) != 0;
  const Offsets offsets{number(2),
                        {number(3), number(4), number(5), number(6)},
                        {number(7), number(8), number(9), number(10)}};
  const float* const ltrb = call.in[0].as<float>();
  const Centred* const anchors = call.in[3].as<Centred>();
  Centred* const out = call.out[0].as<Centred>();

  if (relative) {
    std::memset(out, 0, count * sizeof(Centred));
  } else {
    std::memcpy(out, anchors, count * sizeof(Centred));
  }
  std::memset(out_labels.data, 0, count * label_size);
  if (boxes == 0) return {};

  float* const scores = call.arena.allocate<float>(groups * kGroup);
  int32_t* const owners = call.arena.allocate<int32_t>(groups * kGroup);
  int32_t* const favourites = call.arena.allocate<int32_t>(boxes);
  std::fill_n(scores, groups * kGroup, std::nextafter(number(0), 2.0f));
  std::fill_n(owners, groups * kGroup, -1);
  for (int32_t box = 0; box < boxes; ++box) {
    favourites[box] = HR_DISPATCH(offer_box)(ltrb + 4 * int64_t{box}, box,
                                             call.in[2].as<AnchorGroup>(), groups, scores, owners);
  }
  // Every box gets its best anchor, however low the score.
  for (int32_t box = 0; box < boxes; ++box) {
    owners[std::min<int64_t>(favourites[box], count - 1)] = box;
  }

  for (int64_t first = 0; first < count; first += kGroup) {
    int32_t last = -1;
    for (int i = 0; i < kGroup; ++i) last = std::max(last, owners[first + i]);
    if (last < 0) continue;  // as most groups are
    for (int64_t anchor = first; anchor < std::min(first + kGroup, count); ++anchor) {
      const int64_t owner = owners[anchor];
      if (owner < 0) continue;
      const Centred box = centred(ltrb + 4 * owner);
      out[anchor] = relative ? offsets.between(box, anchors[anchor]) : box;
      std::memcpy(out_labels.data + anchor * label_size, labels.data + owner * label_size,
                  label_size);
    }
  }
  return {};
}
HR_KERNEL(match_anchors);

}  // namespace
}  // namespace headrace::primitives
