// The vertical pass of 8-bit resampling. Each product is rounded by itself and the sum is exact, so
// neither the order of the taps nor the width of a vector has any effect.
#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

// Undoes the lane order that a zip of bytes leaves.
HR_INLINE void store_zipped(int16_t* to, U16 low, U16 high) {
#if defined(HR_AVX512)
  const Raw first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  const Raw second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
  store(to, _mm512_permutex2var_epi64(Raw(low), first, Raw(high)));
  store(to + kWords, _mm512_permutex2var_epi64(Raw(low), second, Raw(high)));
#elif defined(HR_AVX2)
  store(to, _mm256_permute2x128_si256(Raw(low), Raw(high), 0x20));
  store(to + kWords, _mm256_permute2x128_si256(Raw(low), Raw(high), 0x31));
#else
  store(to, low);
  store(to + kWords, high);
#endif
}

// Sums are unsigned because a partial one may wrap.
HR_INLINE void add_bytes(const uint8_t* from, I16 weight, U16& low, U16& high) {
  const U8 centred = load<U8>(from) ^ 0x80;
  low += U16(multiply_round(I16(zip<false>(U8{}, centred)), weight));
  high += U16(multiply_round(I16(zip<true>(U8{}, centred)), weight));
}

// Blends kCount rows, whose pointers and weights stay in registers. The last vector of a row
// overlaps the one before.
template <int kCount>
void blend_few(const Rows& rows, int planes, const ptrdiff_t* offset, const int16_t* weights,
               int /*count*/, int16_t* line, ptrdiff_t line_pitch, int width) {
  I16 weight[kCount];
  for (int k = 0; k < kCount; ++k) weight[k] = I16{} + weights[k];
  const ptrdiff_t last = std::max(width - kVectorBytes, 0);
  for (int plane = 0; plane < planes; ++plane, line += line_pitch) {
    const uint8_t* row[kCount];
    for (int k = 0; k < kCount; ++k) {
      row[k] = rows.plane[plane] + offset[k];
      // The offsets were just stored one by one, and a vector load of them would stall.
      asm("" : "+r"(row[k]));
    }
    const auto blend_at = [&](ptrdiff_t x) __attribute__((always_inline)) {
      U16 low{}, high{};
      for (int k = 0; k < kCount; ++k) add_bytes(row[k] + x, weight[k], low, high);
      store_zipped(line + x, low, high);
    };
    for (ptrdiff_t x = 0; x < last; x += kVectorBytes) blend_at(x);
    blend_at(last);
  }
}

template <int kVectors>
void blend_many(const Rows& rows, int planes, const ptrdiff_t* offset, const int16_t* weights,
                int count, int16_t* line, ptrdiff_t line_pitch, int width) {
  constexpr int kStep = kVectors * kVectorBytes;
  constexpr int kAhead = 256;  // bytes; there are too many rows for the hardware's prefetcher
  const int last = std::max(width - kStep, 0);
  for (int plane = 0; plane < planes; ++plane, line += line_pitch) {
    for (int next = 0; next < width; next += kStep) {
      const ptrdiff_t x = std::min(next, last);
      const ptrdiff_t ahead = std::min(next + kAhead, last) - x;
      U16 low[kVectors] = {}, high[kVectors] = {};
      for (int k = 0; k < count; ++k) {
        const uint8_t* from = rows.plane[plane] + x + offset[k];
        const I16 weight = I16{} + weights[k];
        for (int i = 0; kVectors > 1 && i < kStep; i += 64) __builtin_prefetch(from + ahead + i);
        for (int v = 0; v < kVectors; ++v)
          add_bytes(from + v * kVectorBytes, weight, low[v], high[v]);
      }
      for (int v = 0; v < kVectors; ++v) store_zipped(line + x + v * kVectorBytes, low[v], high[v]);
    }
  }
}

void blend_bytes(const Rows& rows, int planes, const ptrdiff_t* offset, const int16_t* weights,
                 int count, int16_t* lines, ptrdiff_t line_pitch, int width) {
  static constexpr decltype(&blend_bytes) kFew[] = {blend_few<1>, blend_few<2>, blend_few<3>,
                                                    blend_few<4>, blend_few<5>, blend_few<6>};
  constexpr int kVectors = kLanes == 4 ? 2 : 4;
  const auto loop = count <= 6                             ? kFew[count - 1]
                    : width >= 4 * kVectors * kVectorBytes ? blend_many<kVectors>
                                                           : blend_many<1>;
  loop(rows, planes, offset, weights, count, lines, line_pitch, width);
}

void clip(int16_t* line, int width) {
  const I16 black = I16{} - (128 << 7), white = I16{} + (127 << 7);
  for (ptrdiff_t x = 0; x < width; x += kWords) {
    const I16 values = load<I16>(line + x);
    const I16 raised = values > black ? values : black;
    store(line + x, raised < white ? raised : white);
  }
}

void blend_levels(const int16_t* levels, const ptrdiff_t* offset, const int16_t* weights, int count,
                  uint8_t* to, int width) {
  for (ptrdiff_t x = 0; x < width; x += kVectorBytes) {
    U16 low = U16{} + 64, high = low;  // half a level, to round
    for (int k = 0; k < count; ++k) {
      const I16 weight = I16{} + weights[k];
      low += U16(multiply_round(load<I16>(levels + offset[k] + x), weight));
      high += U16(multiply_round(load<I16>(levels + offset[k] + x + kWords), weight));
    }
    U8 bytes = pack_u8((I16(low) >> 7) + 128, (I16(high) >> 7) + 128);
#if defined(HR_AVX512)
    bytes = U8(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), Raw(bytes)));
#elif defined(HR_AVX2)
    bytes = U8(_mm256_permute4x64_epi64(Raw(bytes), 0xD8));
#endif
    store(to + x, bytes);
  }
}

}  // namespace

const kernels::VerticalLoops kVerticalLoops{blend_bytes, blend_levels, clip};

}  // namespace headrace::HR_TARGET
