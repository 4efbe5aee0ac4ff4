// The lossy steps of a JPEG encoder, and the inverse transform, with libjpeg's rounding.
//
// Its accurate integer DCT rounds once in each pass, so a pass is a product with an integer matrix.
// Each 128-bit lane holds a block.
#include "kernels/vectors.h"
#include "primitives/camera.h"
#include "shared/jpeg_tables.h"

namespace headrace::HR_TARGET {
namespace {

using hr::kCosines;
using primitives::Quantisation;

// Two vectors of words, side by side, so that one instruction weighs both.
struct Pair {
  I16 half[2];

  HR_INLINE Pair(I16 a, I16 b) : half{zip<false>(a, b), zip<true>(a, b)} {}

  HR_INLINE I32 weigh(int which, int first, int second) const {
    const uint32_t both = static_cast<uint16_t>(first) | static_cast<uint32_t>(second) << 16;
    return multiply_add_pairs(half[which], I16(U32{} + both));
  }
};

template <int kShift>
HR_INLINE I32 descale(I32 x) {
  return (x + (1 << (kShift - 1))) >> kShift;
}

// `finish(frequency, low, high)` makes words of a frequency's results.
template <int kShift, class Finish>
HR_INLINE void forward(I16 (&x)[8], Finish finish) {
  const Pair outer[2] = {{x[0] + x[7], x[1] + x[6]}, {x[0] - x[7], x[1] - x[6]}};
  const Pair inner[2] = {{x[2] + x[5], x[3] + x[4]}, {x[2] - x[5], x[3] - x[4]}};
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) {
    const int* const c = kCosines[k];
    const auto sum = [&](int half) {
      return outer[k % 2].weigh(half, c[0], c[1]) + inner[k % 2].weigh(half, c[2], c[3]);
    };
    x[k] = finish(k, descale<kShift>(sum(0)), descale<kShift>(sum(1)));
  }
}

template <int kShift>
HR_INLINE void inverse(I16 (&x)[8]) {
  const Pair low[2] = {{x[0], x[2]}, {x[1], x[3]}}, high[2] = {{x[4], x[6]}, {x[5], x[7]}};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const auto sum = [&](int odd, int half) {
      return low[odd].weigh(half, kCosines[odd][i], kCosines[odd + 2][i]) +
             high[odd].weigh(half, kCosines[odd + 4][i], kCosines[odd + 6][i]);
    };
    const I32 even[2] = {sum(0, 0), sum(0, 1)}, odd[2] = {sum(1, 0), sum(1, 1)};
    x[i] = pack_i16(descale<kShift>(even[0] + odd[0]), descale<kShift>(even[1] + odd[1]));
    x[7 - i] = pack_i16(descale<kShift>(even[0] - odd[0]), descale<kShift>(even[1] - odd[1]));
  }
}

// A Quantisation, repeated in every lane.
struct Steps {
  I16 step[8];
  F32 half[8][2], inverse[8][2];

  explicit Steps(const Quantisation& table) {
    for (int k = 0; k < 8; ++k) {
      step[k] = load_lanes<I16>([&](int) { return table.step[k]; });
      for (int side = 0; side < 2; ++side) {
        half[k][side] = load_lanes<F32>([&](int) { return table.half[k] + 4 * side; });
        inverse[k][side] = load_lanes<F32>([&](int) { return table.inverse[k] + 4 * side; });
      }
    }
  }

  HR_INLINE I32 divide(I32 x, int k, int side) const {
    const F32 away = F32(I32(half[k][side]) | (x & INT32_MIN));
    return __builtin_convertvector((__builtin_convertvector(x, F32) + away) * inverse[k][side],
                                   I32);
  }
};

void round_trip(I16 (&blocks)[8], const Steps& steps) {
  I16 x[8];
  for (int y = 0; y < 8; ++y) x[y] = blocks[y] - 128;
  transpose_lanes(x);
  forward<11>(x, [](int, I32 low, I32 high) { return pack_i16(low, high); });
  transpose_lanes(x);
  forward<15>(x, [&](int k, I32 low, I32 high) {
    return pack_i16(steps.divide(low, k, 0), steps.divide(high, k, 1)) * steps.step[k];
  });
  inverse<11>(x);
  transpose_lanes(x);
  inverse<18>(x);
  transpose_lanes(x);
  for (int y = 0; y < 8; ++y) blocks[y] = x[y] + 128;
}

// JFIF's factors over 2^16. Those that do not fit a word are split in two.
struct Ycc {
  I16 luma, blue, red;

  HR_INLINE Ycc(I16 r, I16 g, I16 b) {
    const Pair rg(r, g), bg(b, g), rb(r, b);
    const auto both = [](auto sum, int32_t offset) {
      return pack_i16((sum(0) + offset) >> 16, (sum(1) + offset) >> 16);
    };
    constexpr int32_t kHalf = 1 << 15, kCentre = (128 << 16) + kHalf - 1;
    luma = both([&](int i) { return rg.weigh(i, 19595, 22086) + bg.weigh(i, 7471, 16384); }, kHalf);
    blue =
        both([&](int i) { return rg.weigh(i, -11059, -21709) - rb.weigh(i, 0, -32768); }, kCentre);
    red = both([&](int i) { return bg.weigh(i, -5329, -27439) - rb.weigh(i, -32768, 0); }, kCentre);
  }
};

}  // namespace

void encode_colour(const primitives::RowPair& shared, int64_t width) {
  const primitives::RowPair rows = shared;  // a copy, which the stores cannot alias
  for (int64_t x = 0; x < width; x += kVectorBytes) {
    // Means round up and down by turns.
    I16 blue = I16(U32{} + 0x00020001), red = blue;
    for (int y = 0; y < 2; ++y) {
      const auto words = [&](int c) { return load<U16>(rows.rgb[y][c] + x); };
      const Ycc even(I16(words(0) & 255), I16(words(1) & 255), I16(words(2) & 255));
      const Ycc odd(I16(words(0) >> 8), I16(words(1) >> 8), I16(words(2) >> 8));
      store(rows.luma[y] + x, U16(even.luma) | U16(odd.luma) << 8);
      blue += even.blue + odd.blue;
      red += even.red + odd.red;
    }
    store(rows.chroma[0] + x / 2, __builtin_convertvector(blue >> 2, HalfBytes));
    store(rows.chroma[1] + x / 2, __builtin_convertvector(red >> 2, HalfBytes));
  }
}

void quantise_blocks(uint8_t* rows, ptrdiff_t pitch, int64_t width, const Quantisation& table) {
  const Steps steps(table);
  for (int64_t x = 0; x < width; x += kVectorBytes) {
    I16 blocks[2][8];
    for (int y = 0; y < 8; ++y) {
      const U8 bytes = load<U8>(rows + y * pitch + x);
      blocks[0][y] = I16(zip<false>(bytes, U8{}));
      blocks[1][y] = I16(zip<true>(bytes, U8{}));
    }
    for (auto& half : blocks) round_trip(half, steps);
    for (int y = 0; y < 8; ++y) store(rows + y * pitch + x, pack_u8(blocks[0][y], blocks[1][y]));
  }
}

}  // namespace headrace::HR_TARGET
