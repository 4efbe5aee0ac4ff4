// The horizontal pass of 8-bit resampling. Its sums are exact, so each target is free to arrange
// them as suits it.
#include "kernels/loops.h"
#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using namespace kernels;

using fixed::kLines;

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
HR_INLINE U8 load_windows(const int16_t* line, const ptrdiff_t* offset) {
  if constexpr (windows_in_vector(kPairs) == 1) return load<U8>(line + offset[0]);
  return load_lanes<U8>([&](int lane) { return line + offset[lane]; });
}

template <int kPairs>
HR_INLINE I16 pick_pairs(U8 windows, I32 pick) {
  if constexpr (kPairs == 4) return I16(windows);
#if defined(HR_AVX512)
  return I16(_mm512_permutexvar_epi16(Raw(pick), Raw(windows)));
#else
  return I16(shuffle_bytes(windows, U8(pick)));
#endif
}

HR_INLINE I32 add_products(I32 sum, I16 a, I16 b) {
#if defined(HR_AVX512)
  return I32(_mm512_dpwssd_epi32(Raw(sum), Raw(a), Raw(b)));
#else
  return sum + multiply_add_pairs(a, b);
#endif
}

// How many taps of each output a window can hold.
template <int kPairs>
int room(const int32_t* start, int count) {
  constexpr int kOutputs = window_outputs(kPairs);
  int32_t spread = 0;
  for (int first = 0; first < count; first += kOutputs) {
    int32_t low = start[first], high = low;
    for (int i = 1; i < kOutputs; ++i) {
      low = std::min(low, start[first + i]);
      high = std::max(high, start[first + i]);
    }
    spread = std::max(spread, high - low);
  }
  return window_words(kPairs) - spread;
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
  return {groups, steps, kPairs, false, offset, pick, weight};
}

LineFilter plan(const Taps<int32_t>& taps, Arena& arena) {
  const int groups = static_cast<int>((taps.count + kFloats - 1) / kFloats);
  const int count = groups * kFloats;
  int32_t* start = arena.allocate<int32_t>(count);
  for (int i = 0; i < taps.count; ++i) start[i] = static_cast<int32_t>(taps.start[i]);
  for (int64_t i = taps.count; i < count; ++i) start[i] = start[taps.count - 1];
#if !defined(HR_BASELINE)
  if (const int taps_held = room<1>(start, count); taps_held >= 2) {
    LineFilter filter = plan_with<1>(taps, start, groups, arena);
    filter.one_load = taps_held >= taps.length;
    return filter;
  }
  if (room<2>(start, count) >= 4) return plan_with<2>(taps, start, groups, arena);
#endif
  return plan_with<4>(taps, start, groups, arena);
}

constexpr int kSumBits = fixed::kWeightBits + 7;  // fractional

template <class T>
struct RowsOf {
  T* data;
  ptrdiff_t pitch;
};

// Each of these writes the outputs from `x` on of every line, the first line first.
HR_INLINE void store_group(const I32 (&sum)[kLines], RowsOf<uint8_t> rows, ptrdiff_t x) {
  uint8_t* const to = rows.data + x;
  const ptrdiff_t pitch = rows.pitch;
  // Rounding a sum is rounding its high half, which holds five of the fractional bits.
  [[maybe_unused]] const auto round = [](auto halves) {
    constexpr int16_t kScale = 1 << (31 - kSumBits);
    return multiply_round(I16(halves), I16{} + kScale);
  };
#if defined(HR_AVX512)
  const auto halves = [&](int first) {
    const I16 odd{1,  3,  5,  7,  9,  11, 13, 15, 33, 35, 37, 39, 41, 43, 45, 47,
                  17, 19, 21, 23, 25, 27, 29, 31, 49, 51, 53, 55, 57, 59, 61, 63};
    return Raw(round(_mm512_permutex2var_epi16(Raw(sum[first]), Raw(odd), Raw(sum[first + 1]))));
  };
  const Raw packed = _mm512_packs_epi16(halves(0), halves(2));
  const Raw lines = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 2, 6, 1, 5, 3, 7), packed);
  store_lanes([&](int line) { return to + line * pitch; }, U8(lines) ^ 0x80);
#elif defined(HR_AVX2)
  const auto halves = [&](int first) {
    return Raw(round(_mm256_blend_epi16(Raw(sum[first] >> 16), Raw(sum[first + 1]), 0xAA)));
  };
  const U8 by_line{0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15,
                   0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  const U8 bytes = shuffle_bytes(U8(_mm256_packs_epi16(halves(0), halves(2))) ^ 0x80, by_line);
  const __m128i low = _mm256_castsi256_si128(Raw(bytes));
  const __m128i high = _mm256_extracti128_si256(Raw(bytes), 1);
  const __m128d lines[] = {__m128d(_mm_unpacklo_epi32(low, high)),
                           __m128d(_mm_unpackhi_epi32(low, high))};
  for (int line = 0; line < kLines; ++line) store(to + line * pitch, lines[line / 2][line % 2]);
#else
  const auto levels = [&](int first) {
    constexpr int16_t kOffset = 257 << (kSumBits - 17);  // 128.5
    return (pack_i16(sum[first] >> 16, sum[first + 1] >> 16) + kOffset) >> (kSumBits - 16);
  };
  const U32 bytes = U32(pack_u8(levels(0), levels(2)));
  for (int line = 0; line < kLines; ++line) store(to + line * pitch, bytes[line]);
#endif
}

HR_INLINE void store_group(const I32 (&sum)[kLines], RowsOf<int16_t> rows, ptrdiff_t x) {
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
    std::memcpy(rows.data + line * rows.pitch + x, &words, kVectorBytes / 2);
  }
}

HR_INLINE void store_group(const I32 (&sum)[kLines], const FloatRows& rows, ptrdiff_t x) {
  I32 level[kLines];
  for (int line = 0; line < kLines; ++line) {
    level[line] = (sum[line] + (257 << (kSumBits - 1))) >> kSumBits;  // adding 128.5
  }
  if (rows.saturates) {
    const I32 black{}, white = black + 255;
    for (I32& value : level) {
      value = value > black ? value : black;
      value = value > white ? white : value;
    }
  }
  F32 values[kLines];
  for (int line = 0; line < kLines; ++line) {
    values[line] =
        (__builtin_convertvector(level[line], F32) - rows.mean) * rows.scale + rows.shift;
  }
  uint8_t* const to = rows.data + x * sizeof(float);
  if (rows.streaming) {
    for (int line = 0; line < kLines; ++line) stream(to + line * rows.pitch, values[line]);
  } else {
    for (int line = 0; line < kLines; ++line) store(to + line * rows.pitch, values[line]);
  }
}

// kSteps is 0 where the number is not known at compile time.
template <int kPairs, int kSteps, bool kOneLoad, class To>
void filter_with(const LineFilter& shared, const int16_t* lines, ptrdiff_t line_pitch,
                 const To& shared_to) {
  constexpr int kWindows = windows_in_vector(kPairs);
  const LineFilter filter = shared;  // copies, which the stores cannot alias
  const To to = shared_to;
  const ptrdiff_t steps = kSteps ? kSteps : filter.steps;
  // Backwards, so that rows of `to` may touch: what the last group spills is then overwritten.
  for (ptrdiff_t group = filter.groups - 1; group >= 0; --group) {
    const auto sum_vector = [&](int index, I32(&sum)[kLines]) __attribute__((always_inline)) {
      const ptrdiff_t vector = group * kPairs + index;
      ptrdiff_t offset[kWindows];
      for (int i = 0; i < kWindows; ++i) offset[i] = filter.offset[vector * kWindows + i];
      I32 pick = load<I32>(filter.pick + vector * kFloats);
      const int32_t* weights = filter.weight + vector * steps * kFloats;
      U8 windows[kLines];
      for (int line = 0; line < kLines; ++line) {
        windows[line] = load_windows<kPairs>(lines + line * line_pitch, offset);
        sum[line] = multiply_add_pairs(pick_pairs<kPairs>(windows[line], pick), load<I16>(weights));
      }
      for (ptrdiff_t step = 1; step < steps; ++step) {
        const I16 weight = load<I16>(weights + step * kFloats);
        if (kOneLoad) pick += pick_pair(2) - pick_pair(0);
        for (int line = 0; line < kLines; ++line) {
          const int16_t* from = lines + line * line_pitch + step * 2 * kPairs;
          if (!kOneLoad) windows[line] = load_windows<kPairs>(from, offset);
          sum[line] = add_products(sum[line], pick_pairs<kPairs>(windows[line], pick), weight);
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
    store_group(sum, to, group * kFloats);
  }
}

template <class To>
void filter(const LineFilter& plan, const int16_t* lines, ptrdiff_t line_pitch, const To& to) {
  auto loop = filter_with<4, 0, false, To>;
#if !defined(HR_BASELINE)
  if (plan.pairs == 2)
    loop = plan.steps == 2 ? filter_with<2, 2, false, To> : filter_with<2, 0, false, To>;
  if (plan.pairs == 1 && plan.one_load) {
    loop = plan.steps == 1   ? filter_with<1, 1, true, To>
           : plan.steps == 2 ? filter_with<1, 2, true, To>
                             : filter_with<1, 0, true, To>;
  } else if (plan.pairs == 1) {
    loop = plan.steps == 2 ? filter_with<1, 2, false, To> : filter_with<1, 0, false, To>;
  }
#endif
  loop(plan, lines, line_pitch, to);
}

template <class T>
void filter_to(const LineFilter& plan, const int16_t* lines, ptrdiff_t line_pitch, T* to,
               ptrdiff_t to_pitch) {
  filter(plan, lines, line_pitch, RowsOf<T>{to, to_pitch});
}

}  // namespace

const kernels::HorizontalLoops kHorizontalLoops{plan, filter_to<uint8_t>, filter_to<int16_t>,
                                                filter<FloatRows>};

}  // namespace headrace::HR_TARGET
