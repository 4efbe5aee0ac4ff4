// The two passes of 8-bit resampling, in 16-bit fixed point.
//
// The vertical pass rounds each product, which no order of the sum can change, and the horizontal
// pass is exact. So targets are free to arrange the work as suits them.
#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

constexpr int kLines = FixedLoops::kLines;
constexpr int kWords = kVectorBytes / 2;  // in a vector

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

// Blends kCount rows, whose pointers and weights stay in registers, into kVectorBytes columns at
// a time. The last columns overlap the ones before.
template <int kCount>
HR_INLINE void blend_few(const uint8_t* const* rows, const int16_t* weights, int16_t* line,
                         int width) {
  const uint8_t* row[kCount];
  I16 weight[kCount];
  for (int k = 0; k < kCount; ++k) {
    row[k] = rows[k];
    weight[k] = I16{} + weights[k];
  }
  const auto blend_at = [&](ptrdiff_t x) {
    U16 low{}, high{};
    for (int k = 0; k < kCount; ++k) add_bytes(row[k] + x, weight[k], low, high);
    store_zipped(line + x, low, high);
  };
  const ptrdiff_t last = std::max(width - kVectorBytes, 0);
  for (ptrdiff_t x = 0; x < last; x += kVectorBytes) blend_at(x);
  blend_at(last);
}

template <int kVectors>
HR_INLINE void blend_many(const uint8_t* const* rows, const int16_t* weights, int count,
                          int16_t* line, int width) {
  constexpr int kStep = kVectors * kVectorBytes;
  const int last = std::max(width - kStep, 0);
  for (int next = 0; next < width; next += kStep) {
    const ptrdiff_t x = std::min(next, last);
    U16 low[kVectors] = {}, high[kVectors] = {};
    for (int k = 0; k < count; ++k) {
      const I16 weight = I16{} + weights[k];
      for (int v = 0; v < kVectors; ++v) {
        add_bytes(rows[k] + x + v * kVectorBytes, weight, low[v], high[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) store_zipped(line + x + v * kVectorBytes, low[v], high[v]);
  }
}

void blend_bytes(const uint8_t* const* rows, const int16_t* weights, int count, int16_t* line,
                 int width) {
  // clang-format off
  switch (count) {
    case 1: return blend_few<1>(rows, weights, line, width);
    case 2: return blend_few<2>(rows, weights, line, width);
    case 3: return blend_few<3>(rows, weights, line, width);
    case 4: return blend_few<4>(rows, weights, line, width);
    case 5: return blend_few<5>(rows, weights, line, width);
    case 6: return blend_few<6>(rows, weights, line, width);
    default: break;
  }
  // clang-format on
  if (width >= 16 * kVectorBytes) return blend_many<4>(rows, weights, count, line, width);
  blend_many<1>(rows, weights, count, line, width);
}

void blend_levels(const int16_t* const* rows, const int16_t* weights, int count, uint8_t* to,
                  int width) {
  for (ptrdiff_t x = 0; x < width; x += kVectorBytes) {
    U16 low = U16{} + 64, high = low;  // half a level, to round
    for (int k = 0; k < count; ++k) {
      const I16 weight = I16{} + weights[k];
      low += U16(multiply_round(load<I16>(rows[k] + x), weight));
      high += U16(multiply_round(load<I16>(rows[k] + x + kWords), weight));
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

// The horizontal pass loads a *window* of consecutive line elements, picks pairs of them and
// multiplies those with pairs of weights. Where outputs lie close together, a window serves many,
// with one pair of taps each. Where they lie further apart, it serves fewer, with two or four pairs
// each, which are summed at the end. A window of four pairs is one output's, and needs no picking.
constexpr int window_words(int pairs) { return kLanes == 4 && pairs < 4 ? kWords : 8; }
constexpr int window_outputs(int pairs) { return window_words(pairs) / 2 / pairs; }
constexpr int windows_in_vector(int pairs) { return kWords / window_words(pairs); }

// The first of the group's outputs in a window, such that `add_neighbours` puts them in order.
constexpr int first_output(int pairs, int vector, int window) {
  return (window * pairs + vector) * window_outputs(pairs);
}

// Sums neighbouring elements: those of a's window, then those of b's.
template <int kPairs>
HR_INLINE I32 add_neighbours(I32 a, I32 b) {
#if defined(HR_AVX512)
  if constexpr (kPairs < 4) {
    const I32 even{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return I32(_mm512_permutex2var_epi32(Raw(a), Raw(even), Raw(b))) +
           I32(_mm512_permutex2var_epi32(Raw(a), Raw(even + 1), Raw(b)));
  }
#endif
#if defined(HR_X86)
  return I32(HR_X86(shuffle_ps)(F32(a), F32(b), 0x88)) +
         I32(HR_X86(shuffle_ps)(F32(a), F32(b), 0xDD));
#elif defined(HR_NEON)
  return vpaddq_s32(a, b);
#else
  return I32{a[0], a[2], b[0], b[2]} + I32{a[1], a[3], b[1], b[3]};
#endif
}

// What picks the pair of elements at `index` and after it in a window.
constexpr int32_t pick_pair(int32_t index) {
  return kLanes == 4 ? index * 0x00010001 + 0x00010000 : index * 0x02020202 + 0x03020100;
}

template <int kPairs>
HR_INLINE I16 load_pairs(const int16_t* line, const ptrdiff_t* offset, U8 pick) {
#if defined(HR_AVX512)
  if constexpr (kPairs < 4) {
    return I16(_mm512_permutexvar_epi16(Raw(pick), load<Raw>(line + offset[0])));
  }
#endif
  const U8 windows = load_lanes<U8>([&](int lane) { return line + offset[lane]; });
  return I16(kPairs < 4 ? shuffle_bytes(windows, pick) : windows);
}

template <int kPairs>
bool fits(const int32_t* start, int count) {
  constexpr int kOutputs = window_outputs(kPairs);
  for (int first = 0; first < count; first += kOutputs) {
    int32_t low = start[first], high = low;
    for (int i = 1; i < kOutputs; ++i) {
      low = std::min(low, start[first + i]);
      high = std::max(high, start[first + i]);
    }
    if (high - low + 2 * kPairs > window_words(kPairs)) return false;
  }
  return true;
}

template <int kPairs>
LineFilter plan_with(const Taps<int32_t>& taps, const int32_t* start, int groups, Arena& arena) {
  constexpr int kWindows = windows_in_vector(kPairs), kOutputs = window_outputs(kPairs);
  const int pairs = static_cast<int>(taps.length + 1) / 2;
  const int steps = (pairs + kPairs - 1) / kPairs;
  const size_t vectors = static_cast<size_t>(groups) * kPairs;
  int32_t* offset = arena.allocate<int32_t>(vectors * kWindows);
  int32_t* pick = arena.allocate<int32_t>(vectors * kFloats);
  int32_t* weight = arena.allocate<int32_t>(vectors * steps * kFloats);
  std::memset(weight, 0, vectors * steps * kVectorBytes);
  for (size_t vector = 0; vector < vectors; ++vector) {
    for (int window = 0; window < kWindows; ++window) {
      const int64_t first =
          vector / kPairs * kFloats + first_output(kPairs, vector % kPairs, window);
      const int slot = window * kOutputs * kPairs;
      int32_t low = start[first];
      for (int i = 1; i < kOutputs; ++i) low = std::min(low, start[first + i]);
      offset[vector * kWindows + window] = low;
      for (int i = 0; i < kOutputs * kPairs; ++i) {
        pick[vector * kFloats + slot + i] =
            pick_pair(start[first + i / kPairs] - low + i % kPairs * 2);
      }
      for (int pair = 0; pair < pairs; ++pair) {
        int32_t* to = weight + (vector * steps + pair / kPairs) * kFloats + slot + pair % kPairs;
        const int32_t* from = taps.weight + pair * taps.count;
        if (first + kOutputs <= taps.count) {
          for (int i = 0; i < kOutputs; ++i) to[i * kPairs] = from[first + i];
        } else {
          for (int i = 0; first + i < taps.count; ++i) to[i * kPairs] = from[first + i];
        }
      }
    }
  }
  return {groups, steps, kPairs, offset, pick, weight};
}

LineFilter plan(const Taps<int32_t>& taps, Arena& arena) {
  const int groups = static_cast<int>((taps.count + kFloats - 1) / kFloats);
  const int count = groups * kFloats;
  int32_t* start = arena.allocate<int32_t>(count);
  for (int i = 0; i < taps.count; ++i) start[i] = static_cast<int32_t>(taps.start[i]);
  for (int64_t i = taps.count; i < count; ++i) start[i] = start[taps.count - 1];
#if !defined(HR_BASELINE)
  if (fits<1>(start, count)) return plan_with<1>(taps, start, groups, arena);
  if (fits<2>(start, count)) return plan_with<2>(taps, start, groups, arena);
#endif
  return plan_with<4>(taps, start, groups, arena);
}

constexpr int kSumBits = FixedLoops::kWeightBits + 7;  // fractional

// Writes one group of each line, the first line first.
HR_INLINE void store_group(const I32 (&sum)[kLines], uint8_t* to, ptrdiff_t pitch) {
  // Rounding the sum is rounding its high half, which holds five fractional bits.
  const auto round = [](I32 a, I32 b) {
    return (pack_i16(a >> 16, b >> 16) + (257 << (kSumBits - 17))) >> (kSumBits - 16);
  };
  const U32 bytes = U32(pack_u8(round(sum[0], sum[1]), round(sum[2], sum[3])));
#if defined(HR_AVX512)
  const I32 by_line{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  store_lanes([&](int line) { return to + line * pitch; },
              _mm512_permutexvar_epi32(Raw(by_line), Raw(bytes)));
#elif defined(HR_AVX2)
  const __m128i low = _mm256_castsi256_si128(Raw(bytes));
  const __m128i high = _mm256_extracti128_si256(Raw(bytes), 1);
  const __m128i lines[] = {_mm_unpacklo_epi32(low, high), _mm_unpackhi_epi32(low, high)};
  for (int line = 0; line < kLines; ++line) store(to + line * pitch, lines[line / 2][line % 2]);
#else
  for (int line = 0; line < kLines; ++line) store(to + line * pitch, bytes[line]);
#endif
}

HR_INLINE void store_group(const I32 (&sum)[kLines], int16_t* to, ptrdiff_t pitch) {
  constexpr int kShift = kSumBits - 8, kWhite = 127 << 8;
  for (int line = 0; line < kLines; ++line) {
    const I32 level = (sum[line] + (1 << (kShift - 1))) >> kShift;
    I16 words = pack_i16(level, level);
    words = words < kWhite ? words : I16{} + kWhite;
#if defined(HR_AVX512)
    words = I16(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 0, 2, 4, 6), Raw(words)));
#elif defined(HR_AVX2)
    words = I16(_mm256_permute4x64_epi64(Raw(words), 0x88));
#endif
    std::memcpy(to + line * pitch, &words, kVectorBytes / 2);
  }
}

// kSteps is 0 where the number is not known at compile time.
template <int kPairs, int kSteps, class To>
void filter_with(const LineFilter& shared, const int16_t* lines, ptrdiff_t line_pitch, To* to,
                 ptrdiff_t to_pitch) {
  constexpr int kWindows = windows_in_vector(kPairs);
  const LineFilter filter = shared;  // a copy, which the stores cannot alias
  const ptrdiff_t steps = kSteps ? kSteps : filter.steps;
  // Backwards, so that rows of `to` may touch: what the last group spills is then overwritten.
  for (ptrdiff_t group = filter.groups - 1; group >= 0; --group) {
    const auto sum_vector = [&](int index, I32(&sum)[kLines]) __attribute__((always_inline)) {
      const ptrdiff_t vector = group * kPairs + index;
      ptrdiff_t offset[kWindows];
      for (int i = 0; i < kWindows; ++i) offset[i] = filter.offset[vector * kWindows + i];
      const U8 pick = load<U8>(filter.pick + vector * kFloats);
      for (I32& line : sum) line = I32{};
      for (ptrdiff_t step = 0; step < steps; ++step) {
        const I16 weight = load<I16>(filter.weight + (vector * steps + step) * kFloats);
        for (int line = 0; line < kLines; ++line) {
          const int16_t* from = lines + line * line_pitch + step * 2 * kPairs;
          sum[line] += multiply_add_pairs(load_pairs<kPairs>(from, offset, pick), weight);
        }
      }
    };
    const auto sum_two = [&](int index, I32(&sum)[kLines]) __attribute__((always_inline)) {
      I32 next[kLines];
      sum_vector(index, sum);
      sum_vector(index + 1, next);
      for (int i = 0; i < kLines; ++i) sum[i] = add_neighbours<kPairs>(sum[i], next[i]);
    };
    I32 sum[kLines];
    if constexpr (kPairs == 1) sum_vector(0, sum);
    if constexpr (kPairs >= 2) sum_two(0, sum);
    if constexpr (kPairs == 4) {
      I32 next[kLines];
      sum_two(2, next);
      for (int i = 0; i < kLines; ++i) sum[i] = add_neighbours<kPairs>(sum[i], next[i]);
    }
    store_group(sum, to + group * kFloats, to_pitch);
  }
}

template <class To>
void filter(const LineFilter& plan, const int16_t* lines, ptrdiff_t line_pitch, To* to,
            ptrdiff_t to_pitch) {
  auto loop = filter_with<4, 0, To>;
#if defined(HR_BASELINE)
  if (plan.steps == 1) loop = filter_with<4, 1, To>;
#else
  if (plan.pairs == 2) loop = plan.steps == 2 ? filter_with<2, 2, To> : filter_with<2, 0, To>;
  if (plan.pairs == 1) loop = plan.steps == 2 ? filter_with<1, 2, To> : filter_with<1, 0, To>;
  if (plan.pairs == 1 && plan.steps == 1) loop = filter_with<1, 1, To>;
#endif
  loop(plan, lines, line_pitch, to, to_pitch);
}

}  // namespace

const kernels::FixedLoops kFixedLoops{blend_bytes, blend_levels, plan, filter<uint8_t>,
                                      filter<int16_t>};

}  // namespace headrace::HR_TARGET
