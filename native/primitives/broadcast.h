// Reads a packed tensor as if it had a larger shape, by NumPy's rule.
#pragma once

#include <algorithm>

#include "core/call.h"
#include "primitives/expression_loops.h"

namespace headrace::primitives {

class Broadcast {
 public:
  Broadcast() = default;

  // `to` is not empty.
  Broadcast(const Tensor& from, const Tensor& to) : data_(from.data), size_(size_of(from.dtype)) {
    require(from.rank <= to.rank, "an operand's rank");
    int64_t stride = 1;
    for (int back = 1; back <= to.rank; ++back) {
      const int64_t extent = to.shape[to.rank - back];
      const int64_t own = back <= from.rank ? from.shape[from.rank - back] : 1;
      require(own == extent || own == 1, "an operand's shape");
      if (extent == 1) continue;
      if (rank_ == 0 || (axes_[rank_ - 1].stride == 0) != (own == 1)) {
        axes_[rank_++] = {1, own == 1 ? 0 : stride};
      }
      axes_[rank_ - 1].extent *= extent;
      stride *= own;
    }
  }

  bool is_whole() const { return rank_ == 1 && axes_[0].stride != 0; }

  // The number of elements after which they repeat.
  int64_t period() const {
    int64_t period = 1;
    for (int i = 0; i < rank_ - (rank_ > 0 && axes_[rank_ - 1].stride == 0); ++i) {
      period *= axes_[i].extent;
    }
    return period;
  }

  // `count` elements from `first` on: in place where they are neighbours, or else in `buffer`.
  const uint8_t* read(int64_t first, int64_t count, uint8_t* buffer) const {
    const Axis& inner = axes_[0];
    if (inner.stride != 0 && first % inner.extent + count <= inner.extent) return address(first);
    const auto stutter = HR_DISPATCH(kExpressionLoops).stutter;
    for (int64_t done = 0; done < count;) {
      const int64_t at = first + done, left = count - done;
      uint8_t* to = buffer + done * size_;
      int64_t run = std::min(inner.extent - at % inner.extent, left);
      if (inner.stride != 0) {
        std::memcpy(to, address(at), run * size_);
      } else {
        // Whole repeats of neighbouring elements go at once.
        int64_t elements = 1;
        if (run == inner.extent && rank_ > 1) {
          elements = std::min(axes_[1].extent - at / run % axes_[1].extent, left / run);
        }
        stutter(address(at), to, elements, size_, run);
        run *= elements;
      }
      done += run;
    }
    return buffer;
  }

 private:
  struct Axis {
    int64_t extent = 1;
    int64_t stride = 0;  // in elements
  };

  const uint8_t* address(int64_t index) const {
    int64_t offset = 0;
    for (int i = 0; i < rank_; index /= axes_[i++].extent) {
      offset += index % axes_[i].extent * axes_[i].stride;
    }
    return data_ + offset * size_;
  }

  const uint8_t* data_ = nullptr;
  int64_t size_ = 0;
  std::array<Axis, kMaxRank> axes_;  // the innermost first; repeated and stored ones alternate
  int rank_ = 0;
};

}  // namespace headrace::primitives
