// What filters share: borders, and the inner loops, which are compiled per target.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/arena.h"
#include "core/target.h"
#include "core/tensor.h"
#include "shared/border.h"
#include "shared/windows.h"

namespace headrace::primitives {

using hr::Border, hr::index_inside, hr::kBlurBits;

// The elements themselves, or else a copy.
const float* as_floats(const uint8_t* from, DType type, int64_t count, Arena& arena);

// Rounds and saturates.
void from_floats(const float* from, DType type, int64_t count, uint8_t* to);

// Fills in the elements on both sides of rows. Indices are worked out once, since that divides.
class Margins {
 public:
  Margins(int64_t width, int64_t channels, int64_t before, int64_t after, Border border,
          Arena& arena)
      : before_(before * channels),
        after_(after * channels),
        row_(width * channels),
        source_(arena.allocate<int64_t>(before_ + after_)) {
    for (int64_t i = 0; i < before + after; ++i) {
      const int64_t x = index_inside(i < before ? i - before : width + i - before, width, border);
      for (int64_t c = 0; c < channels; ++c)
        source_[i * channels + c] = x < 0 ? -1 : x * channels + c;
    }
  }

  template <class T>
  void fill(T* row, T constant = {}) const {
    const auto value = [&](int64_t i) { return source_[i] < 0 ? constant : row[source_[i]]; };
    for (int64_t i = 0; i < before_; ++i) row[i - before_] = value(i);
    for (int64_t i = 0; i < after_; ++i) row[row_ + i] = value(before_ + i);
  }

 private:
  int64_t before_, after_, row_;
  int64_t* source_;
};

// The loops read and write rows of words up to this many past their end, but never rows of bytes.
inline constexpr int64_t kWordSlack = 64;

// Zeroed rows with room on both sides, which start on cache lines.
template <class T>
class Lines {
 public:
  Lines(int64_t count, int64_t before, int64_t length, Arena& arena) {
    constexpr int64_t kLine = Arena::kAlign / sizeof(T);
    const auto whole_lines = [](int64_t size) { return (size + kLine - 1) / kLine * kLine; };
    pitch_ = whole_lines(before) + whole_lines(length + kWordSlack);
    if (count > INT64_MAX / pitch_) throw std::bad_alloc();
    first_ = arena.allocate<T>(count * pitch_);
    std::fill_n(first_, count * pitch_, T{});
    first_ += whole_lines(before);
  }

  T* operator[](int64_t index) const { return first_ + index * pitch_; }

 private:
  T* first_;
  int64_t pitch_;
};

// Tap k weighs rows[k] + rows[-k], over 2^15. So the middle one's weight is halved.
struct SymmetricTaps {
  const int16_t* const* rows;
  const int16_t* weight;
  int64_t radius;
};

// The rows of a group share a weight, so they are added up first. Groups come in pairs.
struct TapGroups {
  static constexpr int kLargest = 128;

  const int16_t* const* rows;  // of one group after another
  const int32_t* size;         // of each group: at least 1
  const int16_t* weight;
  int64_t pairs;
  int fraction_bits;
};

}  // namespace headrace::primitives

namespace headrace {

// clang-format off
HR_PER_TARGET(
    void bytes_to_words(const uint8_t* from, int16_t* to, int64_t count, int shift);
    void blur_to_words(const primitives::SymmetricTaps&, int16_t* to, int64_t count);
    void blur_to_bytes(const primitives::SymmetricTaps&, uint8_t* to, int64_t count);
    void sum_groups(const primitives::TapGroups&, uint8_t* to, int64_t count);
    // to[x] is the sum of weight[k] * rows[k][x], in the order of k. It needs no slack.
    void sum_floats(const float* const* rows, const float* weight, int64_t taps, float* to,
                    int64_t count))
// clang-format on

}  // namespace headrace
