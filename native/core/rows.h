// How a decoder hands an 8-bit image to a kernel while only a few rows of it exist.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/status.h"

namespace headrace {

// Planar rows in a ring. The kRowSlack bytes after each row may be read; their values are
// arbitrary.
struct Rows {
  static constexpr int kRowSlack = 64;

  std::array<const uint8_t*, 4> plane{};  // a grey image read as colour repeats one pointer
  ptrdiff_t stride = 0;
  uint32_t mask = ~0U;  // all ones where the whole image is kept

  const uint8_t* row(int channel, int y) const {
    return plane[channel] + static_cast<ptrdiff_t>(static_cast<uint32_t>(y) & mask) * stride;
  }
};

// Lives in an arena, so it has no destructor.
class RowSource {
 public:
  int height = 0;
  int width = 0;
  int channels = 0;

  // Called once, first. `keep` is the most consecutive rows that the caller reads at a time;
  // with `keep >= height` there is no ring.
  virtual Rows start(int keep) = 0;

  // Makes rows [end - keep, end) readable. `end` never decreases. Cheap when they already are.
  virtual Status advance(int end) = 0;

 protected:
  ~RowSource() = default;
};

}  // namespace headrace
