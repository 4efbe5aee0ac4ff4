#include "primitives/anchors.h"

#include "core/simd.h"

namespace headrace::primitives::HR_TARGET {
namespace {

using namespace headrace::HR_TARGET;

HR_INLINE F32 larger(F32 a, F32 b) { return a > b ? a : b; }
HR_INLINE F32 smaller(F32 a, F32 b) { return a < b ? a : b; }

}  // namespace

int32_t offer_box(const float* box, int32_t index, const AnchorGroup* anchors, int64_t groups,
                  float* scores, int32_t* owners) {
  const F32 zero{}, left = zero + box[0], top = zero + box[1];
  const F32 right = zero + box[2], bottom = zero + box[3], area = (right - left) * (bottom - top);
  const I32 owner = I32{} + index;
  F32 best{};
  I32 place, winner{};
  for (int lane = 0; lane < kFloats; ++lane) place[lane] = lane;

  for (int64_t group = 0; group < groups; ++group) {
    for (int at = 0; at < kGroup; at += kFloats, scores += kFloats, owners += kFloats) {
      const AnchorGroup& some = anchors[group];
      const F32 l = load<F32>(some.left + at), t = load<F32>(some.top + at);
      const F32 r = load<F32>(some.right + at), b = load<F32>(some.bottom + at);
      const F32 shared = larger(smaller(r, right) - larger(l, left), zero) *
                         larger(smaller(b, bottom) - larger(t, top), zero);
      // This takes the NaN of two empty boxes to 0.
      const F32 score = larger(shared / (area + (r - l) * (b - t) - shared), zero);
      const F32 so_far = load<F32>(scores);
      store(owners, score >= so_far ? owner : load<I32>(owners));
      store(scores, larger(score, so_far));
      winner = score >= best ? place : winner;
      best = larger(score, best);
      place += kFloats;
    }
  }

  int top_lane = 0;
  for (int lane = 1; lane < kFloats; ++lane) {
    const bool tie = best[lane] == best[top_lane];
    if (tie ? winner[lane] > winner[top_lane] : best[lane] > best[top_lane]) top_lane = lane;
  }
  return winner[top_lane];
}

}  // namespace headrace::primitives::HR_TARGET
