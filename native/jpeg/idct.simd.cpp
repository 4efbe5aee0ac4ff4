// The accurate integer inverse DCT (Loeffler, Ligtenberg and Moschytz), a block to each 128-bit
// lane.
//
// Coefficients that no real image has overflow 16 bits. Sums wrap and results saturate at the same
// points as in libjpeg-turbo on x86, so that even then the pixels agree.
#include <array>

#include "jpeg/stages.h"
#include "jpeg/vectors.h"

namespace headrace::jpeg::HR_TARGET {
namespace {

static_assert(kLanes <= BlockRow::kGroup);

// The transform multiplies and adds these pairs of frequencies. With the columns in this order too,
// the first pass leaves the pairs that the second needs side by side.
constexpr int kPaired[8] = {0, 4, 2, 6, 7, 1, 3, 5};

// The zigzag place of each input. Vectors 0 and 1 are rows 0 and 4. Each later pair of rows is
// interleaved in two vectors, four columns in each.
constexpr std::array<int16_t, 64> kSource = [] {
  int zigzag[8][8] = {};
  for (int sum = 0, place = 0; sum < 15; ++sum) {
    for (int i = 0; i <= sum; ++i) {
      const int row = sum % 2 ? i : sum - i;
      if (row < 8 && sum - row < 8) zigzag[row][sum - row] = place++;
    }
  }
  std::array<int16_t, 64> source{};
  for (int i = 0; i < 64; ++i) {
    const int row = i < 16 ? i / 8 : i / 16 * 2 + i % 2;
    const int column = i < 16 ? i % 8 : i % 16 / 2;
    source[i] = static_cast<int16_t>(zigzag[kPaired[row]][kPaired[column]]);
  }
  return source;
}();

HR_INLINE I16 in_every_lane(const void* from) {
#if defined(HR_AVX512)
  return I16(_mm512_maskz_broadcast_i32x4(0xFFFF, load<__m128i>(from)));
#elif defined(HR_AVX2)
  return I16(_mm256_broadcastsi128_si256(load<__m128i>(from)));
#else
  return load<I16>(from);
#endif
}

#if defined(HR_AVX512)

HR_INLINE void gather(const uint8_t* const (&blocks)[kLanes], I16 (&in)[8]) {
  unroll<2>([&](auto half) HR_LAMBDA {
    const Raw order = load<Raw>(kSource.data() + 32 * half);
    U64 block[4];
    unroll<4>([&](auto i) HR_LAMBDA {
      block[i] =
          U64(_mm512_permutex2var_epi16(load<Raw>(blocks[i]), order, load<Raw>(blocks[i] + 64)));
    });
    const auto even = [](U64 a, U64 b) HR_LAMBDA {
      return __builtin_shufflevector(a, b, 0, 1, 4, 5, 8, 9, 12, 13);
    };
    const auto odd = [](U64 a, U64 b) HR_LAMBDA {
      return __builtin_shufflevector(a, b, 2, 3, 6, 7, 10, 11, 14, 15);
    };
    const U64 a = even(block[0], block[1]), b = even(block[2], block[3]);
    const U64 c = odd(block[0], block[1]), d = odd(block[2], block[3]);
    in[4 * half] = I16(even(a, b));
    in[4 * half + 1] = I16(even(c, d));
    in[4 * half + 2] = I16(odd(a, b));
    in[4 * half + 3] = I16(odd(c, d));
  });
}

#elif defined(HR_AVX2) || defined(HR_NEON)

// What input vector `to` takes from the eight coefficients at 8 * `from`.
struct Pick {
  alignas(kVectorBytes) uint8_t bytes[kVectorBytes];
  bool any;
};
constexpr Pick pick(int to, int from) {
  Pick result{};
  for (int i = 0; i < kVectorBytes; ++i) {
    const int source = kSource[8 * to + i % 16 / 2];
    result.bytes[i] = static_cast<uint8_t>(source / 8 == from ? source % 8 * 2 + i % 2 : 0x80);
    result.any |= source / 8 == from;
  }
  return result;
}
template <int kTo, int kFrom>
constexpr Pick kPick = pick(kTo, kFrom);

HR_INLINE void gather(const uint8_t* const (&blocks)[kLanes], I16 (&in)[8]) {
  U8 zigzag[8];
  unroll<8>([&](auto i) HR_LAMBDA {
#if defined(HR_AVX2)
    zigzag[i] =
        U8(_mm256_set_m128i(load<__m128i>(blocks[1] + 16 * i), load<__m128i>(blocks[0] + 16 * i)));
#else
    zigzag[i] = load<U8>(blocks[0] + 16 * i);
#endif
  });
  unroll<8>([&](auto to) HR_LAMBDA {
    U8 picked{};
    unroll<8>([&](auto from) HR_LAMBDA {
      constexpr const Pick& kThis = kPick<decltype(to)::value, decltype(from)::value>;
      if constexpr (kThis.any) picked |= shuffle_bytes(zigzag[from], load<U8>(kThis.bytes));
    });
    in[to] = I16(picked);
  });
}

#else

HR_INLINE void gather(const uint8_t* const (&blocks)[kLanes], I16 (&in)[8]) {
  unroll<8>([&](auto to) HR_LAMBDA {
    I16 picked{};
    unroll<8>([&](auto i)
                  HR_LAMBDA { picked[+i] = load<int16_t>(blocks[0] + 2 * kSource[8 * to + i]); });
    in[to] = picked;
  });
}

#endif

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

// Where a block has only its first row, libjpeg-turbo lets that row wrap instead of saturating.
__attribute__((noinline, cold)) I16 wrap_lone_rows(I16 first_row, const uint8_t* coefficients,
                                                   const uint32_t* offsets) {
  for (int lane = 0; lane < kLanes; ++lane) {
    int others = 0;
    for (int i = 8; i < 64; ++i)
      others |= load<int16_t>(coefficients + offsets[lane] + 2 * kSource[i]);
    for (int i = 8 * lane; i < 8 * lane + 8 && others == 0; ++i) {
      first_row[i] = static_cast<int16_t>(static_cast<int16_t>(first_row[i] * 4) / 4);
    }
  }
  return first_row;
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

}  // namespace

void arrange_quantiser(const uint8_t* table, bool wide, Quantiser& quantiser) {
  for (int i = 0; i < 64; ++i) {
    const int at = kSource[i];
    quantiser.step[i] =
        static_cast<int16_t>(wide ? table[2 * at] << 8 | table[2 * at + 1] : table[at]);
  }
}

void inverse_dct(const BlockRow& row) {
  const auto [coefficients, offsets, count, quantiser, samples, stride] = row;
  const int16_t* const steps = quantiser->step;
  for (int x = 0; x < count; x += kLanes) {
    const uint8_t* blocks[kLanes];
    for (int i = 0; i < kLanes; ++i) blocks[i] = coefficients + offsets[x + i];
    I16 in[8];
    gather(blocks, in);
    unroll<8>([&](auto i)
                  HR_LAMBDA { in[i] = I16(U16(in[i]) * U16(in_every_lane(steps + 8 * i))); });
    if (HR_RARELY(any_bit((U16(in[0]) + 0x2000) & 0xC000))) {
      in[0] = wrap_lone_rows(in[0], coefficients, offsets + x);
    }

    // Down the columns. Each result has two rows of four columns.
    I16 middle[2][4];
    const U16 sum = U16(in[0]) + U16(in[1]), difference = U16(in[0]) - U16(in[1]);
    unroll<2>([&](auto half) HR_LAMBDA {
      constexpr bool kHigh = decltype(half)::value;
      const auto scale = [](U16 values) HR_LAMBDA {  // times 2^13, plus 2^10
        return U32(I32(zip<kHigh>(U16{} + 0x2000, values)) >> 3);
      };
      I32 out[8];
      transform<11>(scale(sum), scale(difference), in[2 + half], in[4 + half], in[6 + half], out);
      unroll<4>([&](auto i) HR_LAMBDA { middle[half][i] = pack_i16(out[2 * i], out[2 * i + 1]); });
    });

    // Along the rows, four at a time.
    uint8_t* const corner = samples + 8 * x;
    const ptrdiff_t step = stride;
    unroll<2>([&](auto half) HR_LAMBDA {
      const I16 *even = middle[0] + 2 * half, *odd = middle[1] + 2 * half;
      const U16 f04 = U16(unzip32<false>(even[0], even[1])), f0 = U16(U32(f04) << 16);
      constexpr uint32_t kRounding = 1 << 17;
      I32 out[8];
      transform<18>(weigh(I16(f0 + f04), 0, 1 << 13) + kRounding,
                    weigh(I16(f0 - f04), 0, 1 << 13) + kRounding, unzip32<true>(even[0], even[1]),
                    unzip32<false>(odd[0], odd[1]), unzip32<true>(odd[0], odd[1]), out);
      const U32 left = to_pixels(out), right = to_pixels(out + 4);
      store_two_rows(U8(zip<false>(left, right)), corner + 4 * half * step, step);
      store_two_rows(U8(zip<true>(left, right)), corner + (4 * half + 2) * step, step);
    });
  }
}

}  // namespace headrace::jpeg::HR_TARGET
