#include "kernels/strided.h"

namespace headrace::kernels {
namespace {

// Calls `visit` with `size`, as a compile-time constant if it is that of a common pixel.
template <class Visit>
void with_size(size_t size, Visit visit) {
  const auto among = [&]<size_t... kSizes>(std::index_sequence<kSizes...>) {
    return ((size == kSizes && (visit(std::integral_constant<size_t, kSizes>{}), true)) || ...);
  };
  if (!among(std::index_sequence<1, 2, 3, 4, 6, 8, 12, 16>{})) visit(size);
}

}  // namespace

void copy_grid(Grid<const uint8_t> from, Grid<uint8_t> to, Extent extent, int64_t size) {
  // A row with no gaps is one element.
  for (int round = 0; round < 2 && from.column == size && to.column == size; ++round) {
    size *= extent.columns;
    extent = {1, extent.rows};
    from = {from.data, 0, from.row};
    to = {to.data, 0, to.row};
  }
  if (extent.columns < 8 && extent.rows > extent.columns) {
    std::swap(extent.rows, extent.columns);
    std::swap(from.row, from.column);
    std::swap(to.row, to.column);
  }

  with_size(size, [=](auto bytes) {
    const auto [rows, columns] = extent;
    const ptrdiff_t from_step = from.column, to_step = to.column;
    for (int64_t y = 0; y < rows; ++y) {
      const uint8_t* source = from.data + y * from.row;
      uint8_t* target = to.data + y * to.row;
#pragma GCC unroll 4
      for (int64_t x = 0; x < columns; ++x) {
        std::memcpy(target + x * to_step, source + x * from_step, bytes);
      }
    }
  });
}

void gather(const uint8_t* from, std::span<const int64_t> offsets, int64_t size, uint8_t* to) {
  with_size(size, [=](auto bytes) {
    const uint8_t* const source = from;  // locals, which the stores cannot alias
    uint8_t* target = to;
    for (const int64_t offset : offsets) {
      std::memcpy(target, source + offset, bytes);
      target += bytes;
    }
  });
}

}  // namespace headrace::kernels
