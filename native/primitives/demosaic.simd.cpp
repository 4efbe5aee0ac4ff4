// Every pixel is worked out both as a green one and as a red or blue one, and a mask picks.
#include "kernels/vectors.h"
#include "primitives/camera.h"

namespace headrace::HR_TARGET {
namespace {

using primitives::Demosaicing;
using primitives::MosaicRow;

HR_INLINE void store_levels(uint8_t* to, I16 levels) {
  store(to, __builtin_convertvector(levels, HalfBytes));
}

HR_INLINE void store_levels(uint16_t* to, I32 levels) {
  store(to, __builtin_convertvector(levels, Halves));
}

// From four times each colour, with OpenCV's weights over 2^14.
constexpr int kRed = 4899, kGreen = 9617, kBlue = 1868;

HR_INLINE I32 luma(I32 red, I32 green, I32 blue) {
  return I32((U32(red) * kRed + U32(green) * kGreen + U32(blue) * kBlue + (1 << 15)) >> 16);
}

HR_INLINE I16 luma(I16 red, I16 green, I16 blue) {
  const auto weigh = [](I16 first, I16 second) {
    return (multiply_add_pairs(first, I16(I32{} + (kGreen << 16 | kRed))) +
            multiply_add_pairs(second, I16(I32{} + (1 << 14 << 16 | kBlue)))) >>
           16;
  };
  const I16 two = I16{} + 2;
  return pack_i16(weigh(zip<false>(red, green), zip<false>(blue, two)),
                  weigh(zip<true>(red, green), zip<true>(blue, two)));
}

template <class V>
HR_INLINE V distance(V a, V b) {
  const V difference = a - b;
  return difference < 0 ? -difference : difference;
}

template <Demosaicing kMethod, class V, class Level, class Wide>
void demosaic(const MosaicRow<Level, Wide> row) {
  constexpr int kCount = sizeof(V) / sizeof(Wide);
  constexpr Wide kHalf = kMethod == Demosaicing::chroma_aware ? 0 : 2;
  V is_green{};
  for (int i = 0; i < kCount; ++i) is_green[i] = (i % 2 == 0) == row.green_first ? -1 : 0;
  const auto pick = [&](V green, V other) { return (green & is_green) | (other & ~is_green); };
  const Wide* const rows[5] = {row.rows[-2], row.rows[-1], row.rows[0], row.rows[1], row.rows[2]};

  for (int64_t x = 0; x < row.width; x += kCount) {
    const auto at = [&](int dy, int dx) { return load<V>(rows[2 + dy] + x + dx); };
    const V middle = at(0, 0), across = at(0, -1) + at(0, 1), down = at(-1, 0) + at(1, 0);
    const V corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);
    // All colours are four times their value until they are stored.
    V between = across + down;
    if constexpr (kMethod == Demosaicing::edge_aware) {
      const V along = distance(at(0, -1), at(0, 1)) > distance(at(-1, 0), at(1, 0)) ? down : across;
      between = along + along;
    } else if constexpr (kMethod == Demosaicing::chroma_aware) {
      const V bend_across = distance(middle, (at(0, -2) + at(0, 2)) >> 1);
      const V bend_down = distance(middle, (at(-2, 0) + at(2, 0)) >> 1);
      between =
          (bend_across > bend_down ? down : across) + (bend_across < bend_down ? across : down);
    }
    const V green = pick(middle << 2, between);
    const V own = pick(across + across, middle << 2), other = pick(down + down, corners);
    const V red = row.has_red ? own : other, blue = row.has_red ? other : own;
    if constexpr (kMethod == Demosaicing::grey) {
      store_levels(row.plane[0] + x, luma(red, green, blue));
    } else {
      store_levels(row.plane[0] + x, (red + kHalf) >> 2);
      store_levels(row.plane[1] + x, (green + kHalf) >> 2);
      store_levels(row.plane[2] + x, (blue + kHalf) >> 2);
    }
  }
}

template <class V, class Row>
void by_method(const Row& row) {
  using enum Demosaicing;
  if (row.method == bilinear) return demosaic<bilinear, V>(row);
  if (row.method == edge_aware) return demosaic<edge_aware, V>(row);
  if (row.method == chroma_aware) return demosaic<chroma_aware, V>(row);
  demosaic<grey, V>(row);
}

}  // namespace

void demosaic_bytes(const MosaicRow<uint8_t, int16_t>& row) { by_method<I16>(row); }

void demosaic_words(const MosaicRow<uint16_t, int32_t>& row) { by_method<I32>(row); }

void spread_words(const uint16_t* from, int32_t* to, int64_t count) {
  for (int64_t x = 0; x < count; ++x) to[x] = from[x];
}

void merge_words(const uint16_t* const* planes, uint16_t* __restrict to, int64_t pixels) {
  const uint16_t *red = planes[0], *green = planes[1], *blue = planes[2];
  for (int64_t x = 0; x < pixels; ++x) {
    to[3 * x] = red[x];
    to[3 * x + 1] = green[x];
    to[3 * x + 2] = blue[x];
  }
}

}  // namespace headrace::HR_TARGET
