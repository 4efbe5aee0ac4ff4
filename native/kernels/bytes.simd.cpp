// Interleaving, mirroring and transposing 8-bit images.
#include <cstring>

#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

constexpr int kLineBytes = 64;

enum class Move { split, split_mirrored, merge };

// Where byte `to` of a block of pixels comes from. In planar form the planes follow one another.
[[maybe_unused]] constexpr int source_of(Move move, int channels, int pixels, int to) {
  if (move == Move::merge) return to % channels * pixels + to / channels;
  const int x = move == Move::split ? to % pixels : pixels - 1 - to % pixels;
  return x * channels + to / pixels;
}

#if defined(HR_AVX512) || defined(HR_NEON)

// These targets look bytes up across whole vectors.
template <Move kMove, int kChannels>
struct Picks {
  uint8_t index[kChannels * kVectorBytes]{};
  constexpr Picks() {
    for (int i = 0; i < kChannels * kVectorBytes; ++i) {
      index[i] = static_cast<uint8_t>(source_of(kMove, kChannels, kVectorBytes, i));
    }
  }
};

template <Move kMove, int kChannels>
HR_INLINE U8 pick(const U8 (&from)[kChannels], int vector) {
  static constexpr Picks<kMove, kChannels> kPicks;
  const U8 index = load<U8>(kPicks.index + vector * kVectorBytes);
#if defined(HR_AVX512)
  if constexpr (kChannels == 1) {
    return U8(_mm512_permutexvar_epi8(Raw(index), Raw(from[0])));
  } else {
    const Raw low = _mm512_permutex2var_epi8(Raw(from[0]), Raw(index), Raw(from[1]));
    const __mmask64 is_high = _mm512_movepi8_mask(Raw(index));
    if constexpr (kChannels == 2) {
      return U8(low);
    } else if constexpr (kChannels == 3) {
      return U8(_mm512_mask_permutexvar_epi8(low, is_high, Raw(index), Raw(from[2])));
    } else {
      const Raw high = _mm512_permutex2var_epi8(Raw(from[2]), Raw(index), Raw(from[3]));
      return U8(_mm512_mask_blend_epi8(is_high, low, high));
    }
  }
#else
  if constexpr (kChannels == 1) return vqtbl1q_u8(from[0], index);
  if constexpr (kChannels == 2) return vqtbl2q_u8({{from[0], from[1]}}, index);
  if constexpr (kChannels == 3) return vqtbl3q_u8({{from[0], from[1], from[2]}}, index);
  if constexpr (kChannels == 4) return vqtbl4q_u8({{from[0], from[1], from[2], from[3]}}, index);
#endif
}

#elif defined(HR_AVX2)

// Each lane holds 16 pixels of its own, and gathers its bytes from one vector after another.
template <Move kMove, int kChannels>
struct Picks {
  uint8_t index[kChannels][kChannels][kVectorBytes]{};
  constexpr Picks() {
    for (int i = 0; i < kChannels * kVectorBytes; ++i) {
      const int vector = i / kVectorBytes;
      const int source = source_of(kMove, kChannels, 16, vector * 16 + i % 16);
      for (int from = 0; from < kChannels; ++from) {
        index[vector][from][i % kVectorBytes] = source / 16 == from ? source % 16 : 0x80;
      }
    }
  }
};

template <Move kMove, int kChannels>
HR_INLINE U8 pick(const U8 (&from)[kChannels], int vector) {
  static constexpr Picks<kMove, kChannels> kPicks;
  U8 picked{};
  for (int i = 0; i < kChannels; ++i) {
    picked |= shuffle_bytes(from[i], load<U8>(kPicks.index[vector][i]));
  }
  return picked;
}

#else

// With no byte shuffle, zips do it. A zip of all the vectors' first half with their second half
// doubles each byte's index, modulo the last index.
template <int kVectors>
HR_INLINE void riffle(U8 (&bytes)[kVectors]) {
  const auto half = [&](int i) {
    return i % 2 ? U8(zip<true>(U64(bytes[i / 2]), U64(bytes[i / 2]))) : bytes[i / 2];
  };
  U8 zipped[kVectors];
  for (int i = 0; i < kVectors; ++i) zipped[i] = zip<false>(half(i), half(i + kVectors));
  for (int i = 0; i < kVectors; ++i) bytes[i] = zipped[i];
}

// The inverse of `riffle`.
template <int kVectors>
HR_INLINE void unriffle(U8 (&bytes)[kVectors]) {
  const auto half = [&](int i) {
    return I16(i < kVectors ? U16(bytes[i]) & 0xFF : U16(bytes[i - kVectors]) >> 8);
  };
  U8 packed[kVectors];
  for (int i = 0; i < kVectors; ++i) packed[i] = pack_u8(half(2 * i), half(2 * i + 1));
  for (int i = 0; i < kVectors; ++i) bytes[i] = packed[i];
}

#endif

template <Move kMove, int kChannels>
HR_INLINE void rearrange(U8 (&bytes)[kChannels]) {
#if defined(HR_BASELINE)
  for (int round = 0; kChannels > 1 && round < 4; ++round) {
    kMove == Move::merge ? unriffle(bytes) : riffle(bytes);
  }
  if (kMove != Move::split_mirrored) return;
  for (U8& plane : bytes) {
    plane = U8(U64{__builtin_bswap64(U64(plane)[1]), __builtin_bswap64(U64(plane)[0])});
  }
#else
  if (kChannels == 1 && kMove != Move::split_mirrored) return;
  U8 picked[kChannels];
  for (int i = 0; i < kChannels; ++i) picked[i] = pick<kMove>(bytes, i);
  for (int i = 0; i < kChannels; ++i) bytes[i] = picked[i];
#endif
}

#if defined(HR_AVX512)
HR_INLINE __mmask64 first_bytes(int64_t count) {
  return _bzhi_u64(~0ULL, std::min<int64_t>(std::max<int64_t>(count, 0), 64));
}
#endif

// A vector's length of interleaved pixels, in the order that `rearrange` takes and gives them.
template <bool kMirror, int kChannels>
HR_INLINE void load_pixels(const uint8_t* block, U8 (&bytes)[kChannels]) {
  for (int i = 0; i < kChannels; ++i) {
    if constexpr (kLanes == 2) {
      bytes[i] = load_lanes<U8>(
          [&](int lane) { return block + 16 * ((kMirror ? 1 - lane : lane) * kChannels + i); });
    } else {
      bytes[i] = load<U8>(block + i * kVectorBytes);
    }
  }
}

template <int kChannels>
HR_INLINE void store_pixels(uint8_t* block, const U8 (&bytes)[kChannels]) {
  for (int i = 0; i < kChannels; ++i) {
    if constexpr (kLanes == 2) {
      store_lanes([&](int lane) { return block + 16 * (lane * kChannels + i); }, bytes[i]);
    } else {
      store(block + i * kVectorBytes, bytes[i]);
    }
  }
}

template <int kChannels, Move kMove>
void split(const uint8_t* pixels, ptrdiff_t pitch, const WritablePlanes& planes, Extent extent) {
  constexpr bool kMirror = kMove == Move::split_mirrored;
  const int64_t width = extent.columns;
  const WritablePlanes to = planes;  // a copy, which the stores cannot alias
  for (int64_t y = 0; y < extent.rows; ++y) {
    const uint8_t* row = pixels + y * pitch;
    U8 bytes[kChannels];
    if (width < kVectorBytes) {
#if defined(HR_AVX512)
      // Masked-off bytes are not touched, so a mirrored block may start before the row.
      const int64_t before = kMirror ? (kVectorBytes - width) * kChannels : 0;
      for (int i = 0; i < kChannels; ++i) {
        const int64_t at = i * kVectorBytes - before;
        const __mmask64 inside = first_bytes(width * kChannels - at) & ~first_bytes(-at);
        bytes[i] = inside ? U8(_mm512_maskz_loadu_epi8(inside, row + at)) : U8{};
      }
      rearrange<kMove>(bytes);
      for (int c = 0; c < kChannels; ++c) {
        _mm512_mask_storeu_epi8(to.plane[c] + y * to.pitch, first_bytes(width), Raw(bytes[c]));
      }
#else
      for (int64_t x = 0; x < width; ++x) {
        const uint8_t* pixel = row + (kMirror ? width - 1 - x : x) * kChannels;
        for (int c = 0; c < kChannels; ++c) to.plane[c][y * to.pitch + x] = pixel[c];
      }
#endif
      continue;
    }
    for (int64_t next = 0; next < width; next += kVectorBytes) {
      const int64_t x = std::min(next, width - kVectorBytes);
      const uint8_t* block = row + (kMirror ? width - kVectorBytes - x : x) * kChannels;
      load_pixels<kMirror>(block, bytes);
      rearrange<kMove>(bytes);
      for (int c = 0; c < kChannels; ++c) store(to.plane[c] + y * to.pitch + x, bytes[c]);
    }
  }
}

template <int kChannels>
void merge(const Planes& planes, uint8_t* pixels, ptrdiff_t pitch, Extent extent) {
  const int64_t width = extent.columns;
  const Planes from = planes;  // a copy, which the stores cannot alias
  for (int64_t y = 0; y < extent.rows; ++y) {
    uint8_t* row = pixels + y * pitch;
    U8 bytes[kChannels];
    if (width < kVectorBytes) {
#if defined(HR_AVX512)
      for (int c = 0; c < kChannels; ++c) {
        bytes[c] = U8(_mm512_maskz_loadu_epi8(first_bytes(width), from.plane[c] + y * from.pitch));
      }
      rearrange<Move::merge>(bytes);
      for (int i = 0; i < kChannels; ++i) {
        const __mmask64 inside = first_bytes(width * kChannels - i * kVectorBytes);
        if (inside) _mm512_mask_storeu_epi8(row + i * kVectorBytes, inside, Raw(bytes[i]));
      }
#else
      for (int64_t x = 0; x < width; ++x) {
        for (int c = 0; c < kChannels; ++c) {
          row[x * kChannels + c] = from.plane[c][y * from.pitch + x];
        }
      }
#endif
      continue;
    }
    for (int64_t next = 0; next < width; next += kVectorBytes) {
      const int64_t x = std::min(next, width - kVectorBytes);
      for (int c = 0; c < kChannels; ++c) bytes[c] = load<U8>(from.plane[c] + y * from.pitch + x);
      rearrange<Move::merge>(bytes);
      store_pixels(row + x * kChannels, bytes);
    }
  }
}

// The hardware does not see the jump to the next row coming, nor follow a row backwards for long.
HR_INLINE void fetch_ahead(const uint8_t* at, ptrdiff_t pitch) {
  __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(at) + 2 * pitch));
}

template <int kChannels>
void mirror(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
            Extent extent) {
  const int64_t width = extent.columns;
  for (int64_t y = 0; y < extent.rows; ++y) {
    for (int64_t next = 0; next < width; next += kVectorBytes) {
      const int64_t x = std::min(next, width - kVectorBytes);
      const uint8_t* source = from + y * from_pitch + (width - kVectorBytes - x) * kChannels;
      uint8_t* target = to + y * to_pitch + x * kChannels;
      for (int at = 0; at < kChannels * kVectorBytes; at += kLineBytes) {
        fetch_ahead(source + at, from_pitch);
        fetch_ahead(target + at, to_pitch);
      }
      U8 bytes[kChannels];
      load_pixels<true>(source, bytes);
      rearrange<Move::split_mirrored>(bytes);
      rearrange<Move::merge>(bytes);
      store_pixels(target, bytes);
    }
  }
}

void stream_rows(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
                 Extent extent) {
  const int64_t width = extent.columns;
  for (int64_t y = 0; y < extent.rows; ++y) {
    const uint8_t* source = from + y * from_pitch;
    uint8_t* target = to + y * to_pitch;
    // Only whole lines bypass the cache.
    int64_t x = -reinterpret_cast<uintptr_t>(target) % kLineBytes;
    std::memcpy(target, source, x);
    fetch_ahead(target + width, to_pitch);
    for (; x + kLineBytes <= width; x += kLineBytes) {
      fetch_ahead(source + x, from_pitch);
      for (int at = 0; at < kLineBytes; at += kVectorBytes) {
        stream(target + x + at, load<U8>(source + x + at));
      }
    }
    std::memcpy(target + x, source + x, width - x);
  }
}

void transpose(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
               Extent extent) {
  if (extent.rows < 16 || extent.columns < kVectorBytes) {
    for (int64_t y = 0; y < extent.rows; ++y) {
      for (int64_t x = 0; x < extent.columns; ++x) to[y * to_pitch + x] = from[x * from_pitch + y];
    }
    return;
  }
  for (int64_t next_x = 0; next_x < extent.columns; next_x += kVectorBytes) {
    const int64_t x = std::min(next_x, extent.columns - kVectorBytes);
    // Each column lies in a page of its own, where the hardware does not look ahead.
    for (int64_t i = x + kVectorBytes; i < x + 2 * kVectorBytes; ++i) {
      const uintptr_t column = reinterpret_cast<uintptr_t>(from) + i * from_pitch;
      for (int64_t y = 0; y < extent.rows + 63; y += 64)
        __builtin_prefetch(reinterpret_cast<void*>(column + y), 0, 2);
    }
    for (int64_t next_y = 0; next_y < extent.rows; next_y += 16) {
      const int64_t y = std::min(next_y, extent.rows - 16);
      U8 rows[16];
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) {
        rows[i] =
            load_lanes<U8>([&](int lane) { return from + (x + 16 * lane + i) * from_pitch + y; });
      }
      transpose_lanes(rows);
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) store(to + (y + i) * to_pitch + x, rows[i]);
    }
  }
}

}  // namespace

const kernels::ByteLoops kByteLoops{
    {split<1, Move::split>, split<2, Move::split>, split<3, Move::split>, split<4, Move::split>},
    {split<1, Move::split_mirrored>, split<2, Move::split_mirrored>, split<3, Move::split_mirrored>,
     split<4, Move::split_mirrored>},
    {merge<1>, merge<2>, merge<3>, merge<4>},
    stream_rows,
    {mirror<1>, mirror<2>, mirror<3>, mirror<4>},
    transpose,
};

}  // namespace headrace::HR_TARGET
