// The steps on boxes whose results have a known size. See native/primitives/boxes.cpp and
// anchors.cpp.
#include "bits.h"
#include "descriptors/call.h"

namespace hr {

// A thread for each axis of each box.
HR_INLINE void scale_boxes(const Call& call, const Block& block) {
  const bool sizes = call.whole(0) != 0;
  block.spread(call.out[0].count / 2, [&](int64_t i) {
    const int64_t axis = i % 2, at = 2 * i - axis;
    const auto scale = static_cast<float>(call.numbers[1 + 2 * axis]);
    const auto offset = static_cast<float>(call.numbers[2 + 2 * axis]);
    const float* const from = call.in[0].as<float>() + at;
    float* const to = call.out[0].as<float>() + at;
    const float low = from[0], high = sizes ? low + from[2] : from[2];
    to[0] = (scale < 0 ? high : low) * scale + offset;
    to[2] = sizes ? from[2] * fabsf(scale) : (scale < 0 ? low : high) * scale + offset;
  });
}
HR_ENTRY(scale_boxes)

// The intersection over union of an ltrb box and an anchor, which is 0 for two empty ones.
HR_INLINE float overlap(const float* box, const Tensor& groups, int64_t anchor) {
  constexpr int kGroup = 16;
  const float* const own = groups.as<float>() + anchor / kGroup * 4 * kGroup + anchor % kGroup;
  const float left = own[0], top = own[kGroup], right = own[2 * kGroup], bottom = own[3 * kGroup];
  const float shared = max(0.0F, min(box[2], right) - max(box[0], left)) *
                       max(0.0F, min(box[3], bottom) - max(box[1], top));
  const float area = (box[2] - box[0]) * (box[3] - box[1]);
  return max(0.0F, shared / (area + (right - left) * (bottom - top) - shared));
}

// A block for each box: leaves the last of its best anchors in the scratch.
HR_INLINE void favourite_anchors(const Call& call, const Block& block) {
  HR_SHARED unsigned long long best[1];  // the score's bits, then the anchor
  for (int64_t box = block.index; box < call.in[1].count; box += block.count) {
    block.alone([&] { *best = 0; });
    block.each([&](int thread) {
      unsigned long long own = 0;
      for (int64_t anchor = thread; anchor < call.out[1].count; anchor += kThreads) {
        const float score = overlap(call.in[0].as<float>() + 4 * box, call.in[2], anchor);
        own = max<unsigned long long>(own, uint64_t{bit_cast<uint32_t>(score)} << 32 | anchor);
      }
      atomic_max(best, own);
    });
    block.alone(
        [&] { reinterpret_cast<uint32_t*>(call.scratch)[box] = static_cast<uint32_t>(*best); });
  }
}
HR_ENTRY(favourite_anchors)

HR_INLINE void match_anchors(const Call& call, const Block& block) {
  const Tensor& labels = call.in[1];
  const float* const boxes = call.in[0].as<float>();
  const auto number = [&](int index) { return static_cast<float>(call.numbers[index]); };
  const bool relative = call.whole(1) != 0;
  block.spread(call.out[1].count, [&](int64_t i) {
    int64_t best = -1, chosen_by = -1;
    float score = nextafterf(number(0), 2.0F);
    for (int64_t box = 0; box < labels.count; ++box) {
      const float own = overlap(boxes + 4 * box, call.in[2], i);
      if (own >= score) best = box, score = own;
      if (reinterpret_cast<const uint32_t*>(call.scratch)[box] == i) chosen_by = box;
    }
    // Every box gets its best anchor, however low the score.
    const int64_t owner = chosen_by >= 0 ? chosen_by : best;
    const float* const anchor = call.in[3].as<float>() + 4 * i;
    float* const out = call.out[0].as<float>() + 4 * i;
    store_bits(call.out[1], i, owner < 0 ? 0 : load_bits(labels, owner));
    for (int k = 0; k < 4; ++k) {
      if (owner < 0) {
        out[k] = relative ? 0 : anchor[k];
        continue;
      }
      const float low = boxes[4 * owner + k % 2], high = boxes[4 * owner + 2 + k % 2];
      const float value = k < 2 ? (low + high) * 0.5F : high - low;
      const float scale = number(2), unit = anchor[2 + k % 2] * scale;
      const float offset =
          k < 2 ? (value * scale - anchor[k] * scale) / unit : logf(value * scale / unit);
      out[k] = relative ? (offset - number(3 + k)) / number(7 + k) : value;
    }
  });
}
HR_ENTRY(match_anchors)

}  // namespace hr
