// Takes blocks from zigzag order to the order that the inverse DCT wants, a block to each 128-bit
// lane. For *.simd.cpp files only.
#pragma once

#include <array>

#include "jpeg/stages.h"
#include "jpeg/vectors.h"

namespace headrace::jpeg::HR_TARGET {

constexpr int16_t zigzag(int row, int column) {
  const int diagonal = row + column;
  if (diagonal > 7) return static_cast<int16_t>(63 - zigzag(7 - row, 7 - column));
  return static_cast<int16_t>(diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column));
}

// The transform multiplies and adds these pairs of frequencies. With the columns in this order too,
// the first pass leaves the pairs that the second needs side by side.
inline constexpr int kPaired[8] = {0, 4, 2, 6, 7, 1, 3, 5};

// The zigzag place of each input. Vectors 0 and 1 are rows 0 and 4. Each later pair of rows is
// interleaved in two vectors, four columns in each. The last two, for smooth blocks, hold rows 0
// and 2, then 1 and 3, of columns 0, 2, 1 and 3.
inline constexpr int kSmoothAt = 64;
inline constexpr std::array<int16_t, 80> kSource = [] {
  std::array<int16_t, 80> source{};
  for (int i = 0; i < 64; ++i) {
    const int row = i < 16 ? i / 8 : i / 16 * 2 + i % 2;
    const int column = i < 16 ? i % 8 : i % 16 / 2;
    source[i] = zigzag(kPaired[row], kPaired[column]);
  }
  for (int i = 0; i < 16; ++i)
    source[kSmoothAt + i] = zigzag(i / 8 + i % 2 * 2, i % 8 / 4 + (i & 2));
  return source;
}();

// A block is smooth if only its first 16 coefficients are set, and none of frequency 4 or above.
alignas(32) inline constexpr int16_t kRough[32] = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  -1,
                                                   0,  0,  -1, -1, -1, -1, -1, -1, -1, -1, -1,
                                                   -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

using Blocks = uint8_t* [kLanes];

HR_INLINE bool all_smooth(const Blocks& blocks) {
  U64 rough{};
  unroll<kBlockBytes / kVectorBytes>([&](auto part) HR_LAMBDA {
    constexpr int kAt = part * kVectorBytes;
    U64 any{};
    unroll<kLanes>([&](auto i) HR_LAMBDA { any |= load<U64>(blocks[i] + kAt); });
    if constexpr (kAt < 32) any &= load<U64>(kRough + kAt / 2);
    rough |= any;
  });
  return !any_bit(rough);
}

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

HR_INLINE void gather(const Blocks& blocks, I16 (&in)[8]) {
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

HR_INLINE void gather_smooth(const Blocks& blocks, I16 (&in)[2]) {
  const auto both = [&](int i) HR_LAMBDA {
    using Half = uint64_t __attribute__((vector_size(32)));
    return Raw(__builtin_shufflevector(load<Half>(blocks[i]), load<Half>(blocks[i + 1]), 0, 1, 2, 3,
                                       4, 5, 6, 7));
  };
  constexpr static auto kOrder = [] {
    std::array<int16_t, 64> order{};
    for (int i = 0; i < 64; ++i) {
      const int source = kSource[kSmoothAt + i / 32 * 8 + i % 8];
      order[i] = static_cast<int16_t>(i % 32 / 8 * 16 + (source < 16 ? source : 15));  // 15 is zero
    }
    return order;
  }();
  for (int i = 0; i < 2; ++i) {
    in[i] = I16(_mm512_permutex2var_epi16(both(0), load<Raw>(&kOrder[32 * i]), both(2)));
  }
}

#else

// How to collect eight coefficients from the vectors that hold a block in zigzag order. Vectors
// whose wanted elements lie in different places are blended, and share one shuffle.
struct Recipe {
  alignas(kVectorBytes) uint8_t shuffle[8][kVectorBytes];
  uint8_t places[8];  // in each vector, as a bit mask
  uint8_t share[8];   // which shuffle each vector goes to
  int shuffles;

  constexpr Recipe(const int16_t* source, int step, int vectors)
      : shuffle{}, places{}, share{}, shuffles(0) {
    uint8_t taken[8] = {};
    for (int i = 0; i < 8; ++i) places[source[i * step] / 8] |= 1 << source[i * step] % 8;
    for (int from = 0; from < vectors; ++from) {
      while (taken[share[from]] & places[from]) ++share[from];
      taken[share[from]] |= places[from];
    }
    for (; shuffles < 8 && taken[shuffles] != 0; ++shuffles) {
      for (int i = 0; i < kVectorBytes; ++i) {
        const int at = source[i % 16 / 2 * step];
        const bool here = at / 8 < vectors && share[at / 8] == shuffles;
        shuffle[shuffles][i] = static_cast<uint8_t>(here ? at % 8 * 2 + i % 2 : 0x80);
      }
    }
  }
};

#if defined(HR_AVX2) || defined(HR_NEON)
// The elements of `b` whose bits are set, and the others of `a`.
template <int kBits>
HR_INLINE I16 blend(I16 a, I16 b) {
#if defined(HR_AVX2)
  return I16(_mm256_blend_epi16(Raw(a), Raw(b), kBits));
#else
  return (I16{1, 2, 4, 8, 16, 32, 64, 128} & static_cast<int16_t>(kBits)) != 0 ? b : a;
#endif
}

#endif

// Every kStep-th input from kFirst on. Those past the first kVectors vectors count as zero.
template <int kFirst, int kStep, int kVectors>
HR_INLINE I16 collect(const Blocks& blocks) {
  I16 collected{};
#if defined(HR_AVX2) || defined(HR_NEON)
  constexpr static Recipe kRecipe(&kSource[kFirst], kStep, kVectors);
  unroll<kRecipe.shuffles>([&](auto shuffle) HR_LAMBDA {
    constexpr int kShuffle = shuffle;
    I16 blended{};
    bool first = true;
    unroll<kVectors>([&](auto from) HR_LAMBDA {
      if constexpr (kRecipe.places[from] != 0 && kRecipe.share[from] == kShuffle) {
#if defined(HR_AVX2)
        const I16 part = I16(_mm256_set_m128i(load<__m128i>(blocks[1] + 16 * from),
                                              load<__m128i>(blocks[0] + 16 * from)));
#else
        const I16 part = load<I16>(blocks[0] + 16 * from);
#endif
        blended = std::exchange(first, false) ? part : blend<kRecipe.places[from]>(blended, part);
      }
    });
    collected |= I16(shuffle_bytes(U8(blended), load<U8>(kRecipe.shuffle[shuffle])));
  });
#else
  unroll<8>([&](auto i) HR_LAMBDA {
    constexpr int kAt = kSource[kFirst + kStep * i];
    if constexpr (kAt < 8 * kVectors) collected[+i] = load<int16_t>(blocks[0] + 2 * kAt);
  });
#endif
  return collected;
}

HR_INLINE void gather(const Blocks& blocks, I16 (&in)[8]) {
  in[0] = collect<0, 1, 8>(blocks);
  in[1] = collect<8, 1, 8>(blocks);
  unroll<3>([&](auto pair) HR_LAMBDA {
    constexpr int kAt = 16 * (pair + 1);
    const I16 a = collect<kAt, 2, 8>(blocks), b = collect<kAt + 1, 2, 8>(blocks);
    in[2 * pair + 2] = zip<false>(a, b);
    in[2 * pair + 3] = zip<true>(a, b);
  });
}

HR_INLINE void gather_smooth(const Blocks& blocks, I16 (&in)[2]) {
  in[0] = collect<kSmoothAt, 1, 2>(blocks);
  in[1] = collect<kSmoothAt + 8, 1, 2>(blocks);
}

#endif

}  // namespace headrace::jpeg::HR_TARGET
