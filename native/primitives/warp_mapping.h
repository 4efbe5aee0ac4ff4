// Where each output pixel of a warp comes from.
#pragma once

#include <array>

#include "core/call.h"
#include "primitives/warp.h"
#include "runtime/random.h"

namespace headrace::primitives::warping {

// Width, height and depth, which is 1 for an image.
using Extents = std::array<int64_t, 3>;

// Consecutive pixels of an output row, with their coordinates in the source.
struct Run {
  Extents start{};
  int count = 0;
  alignas(64) float source[3][kLongestRun + kOverrun]{};
};

class Mapping {
 public:
  // Reads the call's numbers from `first` on: the kind, then its parameters.
  Mapping(const Call& call, size_t first, int dims, Extents out, int64_t planes);

  // Moves to one of the sample's images. False if its matrix has no inverse, and needs one.
  bool select(int64_t plane);

  bool is_affine() const { return kind_ == Kind::affine; }
  // Whether a step along an output row is a step along an input row.
  bool keeps_rows() const { return matrix_[0][0] == 1 && matrix_[1][0] == 0; }

  void locate(Run& run);

 private:
  enum class Kind : uint8_t { affine, waves, bulge, jitter, maps, grid };

  double parameter(size_t index) const { return call_.number(first_ + 1 + index); }
  // The `size` numbers for `plane`, of an input that has them once or for each frame.
  const float* part_of(size_t input, int64_t size, int64_t plane) const;
  bool invert();
  void jitter(Run& run);

  const Call& call_;
  size_t first_;
  Kind kind_;
  int dims_;
  Extents out_;
  int64_t planes_;
  std::array<std::array<double, 4>, 3> matrix_{};  // 3-D, whatever `dims_` is
  std::array<const float*, 2> maps_{};
  float* column_shifts_ = nullptr;
  uint64_t state_;
};

}  // namespace headrace::primitives::warping
