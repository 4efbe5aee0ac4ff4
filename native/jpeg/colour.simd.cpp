// Chroma upsampling by the triangle filter, and colour conversion, rounded as libjpeg-turbo does.
#include "jpeg/stages.h"
#include "jpeg/vectors.h"

namespace headrace::jpeg::HR_TARGET {
namespace {

template <bool kHigh>
HR_INLINE I16 widen(U8 bytes) {
  return I16(zip<kHigh>(bytes, U8{}));
}

// The two pixels between samples a and b, a quarter of the way from each.
template <int kShift>
HR_INLINE U16 between(U16 a, U16 b, uint16_t first_bias, uint16_t second_bias) {
  const U16 sum = a + b;
  return (sum + a + a + first_bias) >> kShift | (sum + b + b + second_bias) >> kShift << 8;
}

struct Rgb {
  I16 red, green, blue;
};

// JFIF's factors, scaled by 2^15 or 2^16, each less the whole number that makes it fit.
HR_INLINE Rgb to_rgb(I16 y, I16 cb, I16 cr) {
  const I16 weights = I16(U32{} + (uint32_t{18734} << 16 | static_cast<uint16_t>(-22554)));
  const auto green = [&](I16 pairs) HR_LAMBDA {
    return (multiply_add_pairs(pairs, weights) + (1 << 15)) >> 16;
  };
  return {y + cr + multiply_round(cr, I16{} + 13173),
          y - cr + pack_i16(green(zip<false>(cb, cr)), green(zip<true>(cb, cr))),
          y + cb + multiply_round(cb, I16{} + 25297)};
}

}  // namespace

void double_width(const uint8_t* near, int width, uint8_t* out) {
  for (int x = 0; x < width; x += kVectorBytes, near += kVectorBytes / 2) {
    store(out + x, between<2>(load_widened(near), load_widened(near + 1), 2, 1));
  }
}

void double_both(const uint8_t* near, const uint8_t* far, int width, uint8_t* out) {
  const auto column = [&](int i)
                          HR_LAMBDA { return load_widened(near + i) * 3 + load_widened(far + i); };
  for (int i = 0; 2 * i < width; i += kVectorBytes / 2) {
    store(out + 2 * i, between<4>(column(i), column(i + 1), 7, 8));
  }
}

void double_height(const uint8_t* near, const uint8_t* far, bool lower, int width, uint8_t* out) {
  const int16_t bias = lower ? 2 : 1;
  for (int x = 0; x < width; x += kVectorBytes) {
    const U8 a = load<U8>(near + x), b = load<U8>(far + x);
    store(out + x, pack_u8((widen<false>(a) * 3 + widen<false>(b) + bias) >> 2,
                           (widen<true>(a) * 3 + widen<true>(b) + bias) >> 2));
  }
}

void ycc_to_rgb(Planes in, int width, Planes out) {
  for (int x = 0; x < width; x += kVectorBytes) {
    const U8 y = load<U8>(in.row[0] + x), cb = load<U8>(in.row[1] + x),
             cr = load<U8>(in.row[2] + x);
    const Rgb low = to_rgb(widen<false>(y), widen<false>(cb) - 128, widen<false>(cr) - 128);
    const Rgb high = to_rgb(widen<true>(y), widen<true>(cb) - 128, widen<true>(cr) - 128);
    store(out.row[0] + x, pack_u8(low.red, high.red));
    store(out.row[1] + x, pack_u8(low.green, high.green));
    store(out.row[2] + x, pack_u8(low.blue, high.blue));
  }
}

void rgb_to_grey(Planes in, int width, uint8_t* out) {
  for (int x = 0; x < width; ++x) {
    out[x] = static_cast<uint8_t>(
        (19595 * in.row[0][x] + 38470 * in.row[1][x] + 7471 * in.row[2][x] + (1 << 15)) >> 16);
  }
}

// BT.601 with luma from 16 to 235, which is what DALI means by YCbCr.
void rgb_to_studio_ycc(Planes in, int width, Planes out) {
  constexpr float kWeights[3][4] = {{0.25678823529F, 0.50412941176F, 0.09790588235F, 16},
                                    {-0.14822289945F, -0.29099278682F, 0.43921568627F, 128},
                                    {0.43921568627F, -0.36778831435F, -0.07142737192F, 128}};
  for (int c = 0; c < 3; ++c) {
    const float* const weights = kWeights[c];
    for (int x = 0; x < width; ++x) {
      const float value = weights[0] * in.row[0][x] + weights[1] * in.row[1][x] +
                          weights[2] * in.row[2][x] + weights[3];
      out.row[c][x] = static_cast<uint8_t>(static_cast<int>(value + 0.5F));
    }
  }
}

}  // namespace headrace::jpeg::HR_TARGET
