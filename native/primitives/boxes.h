// Bounding boxes in two or three dimensions, as the kernels read and write them.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/call.h"

namespace headrace::primitives {

// The axes are x, y and z. A flat box spans [0, 1] of z, so that its volume is its area.
struct Box {
  std::array<float, 3> low{0, 0, 0}, high{1, 1, 1};

  float extent(int axis) const { return high[axis] - low[axis]; }
  float centre(int axis) const { return (low[axis] + high[axis]) * 0.5f; }
  float volume() const { return extent(0) * extent(1) * extent(2); }
};

inline float shared_volume(const Box& a, const Box& b) {
  float volume = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const float low = std::max(a.low[axis], b.low[axis]);
    volume *= std::max(0.0f, std::min(a.high[axis], b.high[axis]) - low);
  }
  return volume;
}

// How a row of floats spells a box. It is the kernel's first kNumbers numbers: the dimensions,
// whether sizes stand for the high corner, and the columns of low x, y, z and high x, y, z.
class BoxFormat {
 public:
  static constexpr int kNumbers = 8;

  explicit BoxFormat(const Call& call)
      : dimensions(static_cast<int>(call.whole(0))), sizes_(call.whole(1) != 0) {
    require(dimensions == 2 || dimensions == 3, "the boxes' dimensions");
    for (size_t i = 0; i < column_.size(); ++i) {
      column_[i] = call.whole(2 + i);
      require(column_[i] >= 0 && column_[i] < width(), "the boxes' columns");
    }
  }

  int64_t width() const { return 2 * dimensions; }

  std::span<Box> read(const Tensor& rows, Arena& arena) const {
    require(rows.dtype == DType::f32 && rows.count() % width() == 0, "the boxes' shape");
    const size_t count = rows.count() / width();
    const std::span boxes(arena.allocate<Box>(count), count);
    const float* row = rows.as<float>();
    for (Box& box : boxes) {
      box = {};
      for (int axis = 0; axis < dimensions; ++axis) {
        box.low[axis] = row[column_[axis]];
        box.high[axis] = row[column_[3 + axis]] + (sizes_ ? box.low[axis] : 0);
      }
      row += width();
    }
    return boxes;
  }

  void write(const Box& box, float* row) const {
    for (int axis = 0; axis < dimensions; ++axis) {
      row[column_[axis]] = box.low[axis];
      row[column_[3 + axis]] = sizes_ ? box.extent(axis) : box.high[axis];
    }
  }

  const int dimensions;

 private:
  bool sizes_;
  std::array<int64_t, 6> column_{};
};

// Copies one slice of the first axis.
inline void copy_row(const Tensor& from, int64_t row, const Tensor& to, int64_t place) {
  require(from.rank > 0 && to.rank > 0 && row < from.shape[0] && place < to.shape[0] &&
              from.stride[0] == to.stride[0],
          "a row to copy");
  std::copy_n(from.data + row * from.stride[0], from.stride[0], to.data + place * to.stride[0]);
}

// Calls `move(box)` on each box of the first input, and writes those for which it returns true.
// With one output, that is their int64 number. Otherwise the outputs are the boxes, their int32
// indices, and optionally their rows of the last input.
template <class Move>
void write_kept(const Call& call, const BoxFormat& format, const Move& move) {
  const std::span<Box> boxes = format.read(call.in[0], call.arena);
  const bool counting = call.out.size() == 1;
  int64_t kept = 0;
  for (int64_t index = 0; index < std::ssize(boxes); ++index) {
    if (!move(boxes[index])) continue;
    if (!counting) {
      require(kept < call.out[1].count() && kept < call.out[0].count() / format.width(),
              "the number of boxes kept");
      format.write(boxes[index], call.out[0].as<float>() + kept * format.width());
      call.out[1].as<int32_t>()[kept] = static_cast<int32_t>(index);
      if (call.out.size() > 2) copy_row(call.in.back(), index, call.out[2], kept);
    }
    ++kept;
  }
  if (counting) *call.out[0].as<int64_t>() = kept;
  require(counting || kept == call.out[1].count(), "the number of boxes kept");
}

}  // namespace headrace::primitives
