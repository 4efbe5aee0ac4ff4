// The accurate integer inverse DCT (Loeffler, Ligtenberg and Moschytz), a block to each 128-bit
// lane.
//
// Coefficients that no real image has overflow 16 bits. Sums wrap and results saturate at the same
// points as in libjpeg-turbo on x86, so that even then the pixels agree.
#include "jpeg/zigzag.h"

namespace headrace::jpeg::HR_TARGET {
namespace {

static_assert(kLanes <= BlockRow::kGroup);

HR_INLINE U32 weigh(I16 pairs, int first, int second) {
  const uint32_t weights = static_cast<uint16_t>(first) | static_cast<uint32_t>(second) << 16;
  return U32(multiply_add_pairs(pairs, I16(U32{} + weights)));
}

// The factors of the flow graph, scaled by 2^13.
constexpr int k0_298 = 2446, k0_390 = 3196, k0_541 = 4433, k0_765 = 6270, k0_899 = 7373;
constexpr int k1_175 = 9633, k1_501 = 12299, k1_847 = 15137, k1_961 = 16069, k2_053 = 16819;
constexpr int k2_562 = 20995, k3_072 = 25172;

// Four 8-point transforms in each lane. `sum` and `difference` are of frequencies 0 and 4, scaled
// and with the rounding added.
template <int kShift>
HR_INLINE void transform(U32 sum, U32 difference, I16 f26, I16 f71, I16 f35, I32 (&out)[8]) {
  const U32 outer = weigh(f26, k0_541 + k0_765, k0_541),
            inner = weigh(f26, k0_541, k0_541 - k1_847);
  const U32 even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
  const I16 crossed = I16(U16(f71) + U16(f35));
  const U32 left = weigh(crossed, k1_175 - k1_961, k1_175);
  const U32 right = weigh(crossed, k1_175, k1_175 - k0_390);
  const U32 odd[4] = {
      weigh(f71, -k0_899, k1_501 - k0_899) + right, weigh(f35, k3_072 - k2_562, -k2_562) + left,
      weigh(f35, -k2_562, k2_053 - k2_562) + right, weigh(f71, k0_298 - k0_899, -k0_899) + left};
  unroll<4>([&](auto i) HR_LAMBDA {
    out[i] = I32(even[i] + odd[i]) >> kShift;
    out[7 - i] = I32(even[i] - odd[i]) >> kShift;
  });
}

// The same, where frequencies 4 to 7 are zero.
template <int kShift>
HR_INLINE void transform_smooth(I16 f02, I16 f13, I32 (&out)[8]) {
  constexpr int kEven[4] = {k0_541 + k0_765, k0_541, -k0_541, -k0_541 - k0_765};
  constexpr int kOdd[4][2] = {{k1_501 - k0_899 + k1_175 - k0_390, k1_175},
                              {k1_175, k3_072 - k2_562 + k1_175 - k1_961},
                              {k1_175 - k0_390, k1_175 - k2_562},
                              {k1_175 - k0_899, k1_175 - k1_961}};
  unroll<4>([&](auto i) HR_LAMBDA {
    const U32 even = weigh(f02, 1 << 13, kEven[i]) + (1 << (kShift - 1));
    const U32 odd = weigh(f13, kOdd[i][0], kOdd[i][1]);
    out[i] = I32(even + odd) >> kShift;
    out[7 - i] = I32(even - odd) >> kShift;
  });
}

HR_INLINE bool overflows_if_lone(I16 values) { return any_bit((U16(values) + 0x2000) & 0xC000); }

// Where a block has only its first row, libjpeg-turbo lets that row wrap instead of saturating.
HR_INLINE I16 wrap_lone_rows(I16 first_row, const I16 (&in)[8]) {
  const U64 others = U64(in[1] | in[2] | in[3] | in[4] | in[5] | in[6] | in[7]);
  const I16 lone = I16((zip<false>(others, others) | zip<true>(others, others)) == 0);
  return (first_row & ~lone) | (I16(U16(first_row) << 2) >> 2 & lone);
}

// Each lane holds 8 pixels of one row, then 8 of the next.
HR_INLINE void store_two_rows(U8 pixels, uint8_t* out, ptrdiff_t stride) {
  const U64 rows = U64(pixels);
#if defined(HR_AVX512)
  const U64 sorted = __builtin_shufflevector(rows, rows, 0, 2, 4, 6, 1, 3, 5, 7);
  store(out, __builtin_shufflevector(sorted, sorted, 0, 1, 2, 3));
  store(out + stride, __builtin_shufflevector(sorted, sorted, 4, 5, 6, 7));
#elif defined(HR_AVX2)
  const Raw sorted = _mm256_permute4x64_epi64(Raw(rows), 0xD8);
  store(out, _mm256_castsi256_si128(sorted));
  store(out + stride, _mm256_extracti128_si256(sorted, 1));
#else
  store(out, rows[0]);
  store(out + stride, rows[1]);
#endif
}

// Four columns of four samples become four rows of four pixels.
HR_INLINE U32 to_pixels(const I32* columns) {
  const I16 low = pack_i16(columns[0], columns[1]), high = pack_i16(columns[2], columns[3]);
#if defined(HR_AVX2) || defined(HR_AVX512)
  constexpr uint8_t kTransposed[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const U8 centred = U8(HR_X86(packs_epi16)(Raw(low), Raw(high)));
  return U32(shuffle_bytes(centred ^ 0x80, U8(in_every_lane(kTransposed))));
#else
  const I16 a = zip<false>(low, high), b = zip<true>(low, high);
  return U32(pack_u8(zip<false>(a, b) + 128, zip<true>(a, b) + 128));
#endif
}

HR_INLINE void store_four_rows(const I32 (&columns)[8], uint8_t* out, ptrdiff_t stride) {
  const U32 left = to_pixels(columns), right = to_pixels(columns + 4);
  store_two_rows(U8(zip<false>(left, right)), out, stride);
  store_two_rows(U8(zip<true>(left, right)), out + 2 * stride, stride);
}

HR_INLINE I16 dequantise(I16 values, const int16_t* steps) {
  return I16(U16(values) * U16(in_every_lane(steps)));
}

// False if the blocks need the full transform after all.
HR_INLINE bool smooth_blocks(const Blocks& blocks, const int16_t* steps, uint8_t* corner,
                             ptrdiff_t stride) {
  I16 in[2];
  gather_smooth(blocks, in);
  const I16 even = dequantise(in[0], steps + kSmoothAt),
            odd = dequantise(in[1], steps + kSmoothAt + 8);
  if (HR_RARELY(overflows_if_lone(even))) return false;
  I32 rows[8], columns[8];
  transform_smooth<11>(even, odd, rows);
  unroll<2>([&](auto half) HR_LAMBDA {
    const I32* const four = rows + 4 * half;
    const I16 upper = pack_i16(four[0], four[1]), lower = pack_i16(four[2], four[3]);
    transform_smooth<18>(unzip32<false>(upper, lower), unzip32<true>(upper, lower), columns);
    store_four_rows(columns, corner + 4 * half * stride, stride);
  });
  return true;
}

HR_INLINE void any_blocks(const Blocks& blocks, const int16_t* steps, uint8_t* corner,
                          ptrdiff_t stride) {
  I16 in[8];
  gather(blocks, in);
  const I16 first_row = dequantise(in[0], steps);
  in[0] = HR_RARELY(overflows_if_lone(first_row)) ? wrap_lone_rows(first_row, in) : first_row;
  unroll<7>([&](auto i) HR_LAMBDA { in[i + 1] = dequantise(in[i + 1], steps + 8 * (i + 1)); });

  // Down the columns. Each result has two rows of four columns.
  I16 middle[2][4];
  const U16 sum = U16(in[0]) + U16(in[1]), difference = U16(in[0]) - U16(in[1]);
  unroll<2>([&](auto half) HR_LAMBDA {
    constexpr bool kHigh = decltype(half)::value;
    const auto scale = [](U16 values) HR_LAMBDA {  // times 2^13, plus 2^10
      return U32(I32(zip<kHigh>(U16{} + 0x2000, values)) >> 3);
    };
    I32 rows[8];
    transform<11>(scale(sum), scale(difference), in[2 + half], in[4 + half], in[6 + half], rows);
    unroll<4>([&](auto i) HR_LAMBDA { middle[half][i] = pack_i16(rows[2 * i], rows[2 * i + 1]); });
  });

  // Along the rows, four at a time.
  unroll<2>([&](auto half) HR_LAMBDA {
    const I16 *even = middle[0] + 2 * half, *odd = middle[1] + 2 * half;
    const U16 f04 = U16(unzip32<false>(even[0], even[1])), f0 = U16(U32(f04) << 16);
    constexpr uint32_t kRounding = 1 << 17;
    I32 columns[8];
    transform<18>(weigh(I16(f0 + f04), 0, 1 << 13) + kRounding,
                  weigh(I16(f0 - f04), 0, 1 << 13) + kRounding, unzip32<true>(even[0], even[1]),
                  unzip32<false>(odd[0], odd[1]), unzip32<true>(odd[0], odd[1]), columns);
    store_four_rows(columns, corner + 4 * half * stride, stride);
  });
}

template <int kBytes>
HR_INLINE void clear(const Blocks& blocks) {
  unroll<kLanes>([&](auto i) HR_LAMBDA {
    unroll<(kBytes + kVectorBytes - 1) / kVectorBytes>(
        [&](auto part) HR_LAMBDA { store(blocks[i] + part * kVectorBytes, U8{}); });
  });
}

}  // namespace

void arrange_quantiser(const uint8_t* table, bool wide, Quantiser& quantiser) {
  for (size_t i = 0; i < kSource.size(); ++i) {
    const int at = kSource[i];
    quantiser.step[i] =
        static_cast<int16_t>(wide ? table[2 * at] << 8 | table[2 * at + 1] : table[at]);
  }
}

void inverse_dct(const BlockRow& row) {
  const auto [coefficients, offsets, count, quantiser, samples, stride] = row;
  const int16_t* const steps = quantiser->step;
  for (int x = 0; x < count; x += kLanes) {
    Blocks blocks;
    for (int i = 0; i < kLanes; ++i) blocks[i] = coefficients + offsets[x + i];
    if (all_smooth(blocks) && smooth_blocks(blocks, steps, samples + 8 * x, stride)) {
      clear<32>(blocks);
    } else {
      any_blocks(blocks, steps, samples + 8 * x, stride);
      clear<kBlockBytes>(blocks);
    }
  }
}

}  // namespace headrace::jpeg::HR_TARGET
