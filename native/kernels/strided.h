// Small tools for strided memory.
#pragma once

#include <cstring>
#include <utility>

#include "kernels/kernels.h"
#include "kernels/loops.h"

namespace headrace::kernels {

// Whether float32 holds every value of the type.
inline bool fits_float(DType type) { return size_of(type) <= 2 || type == DType::f32; }

template <class Byte>
struct Grid {
  Byte* data = nullptr;
  ptrdiff_t row = 0;
  ptrdiff_t column = 0;
};

// Copies elements of `size` bytes.
void copy_grid(Grid<const uint8_t> from, Grid<uint8_t> to, Extent extent, int64_t size);

// Copies the elements at `offsets` from `from`, of `size` bytes each, to consecutive places.
void gather(const uint8_t* from, std::span<const int64_t> offsets, int64_t size, uint8_t* to);

// Calls `visit` with each index of the first `rank` axes of `shape`, none of which is empty.
template <class Visit>
void for_each_index(const std::array<int64_t, kMaxRank>& shape, int rank, Visit visit) {
  std::array<int64_t, kMaxRank> index{};
  for (;;) {
    visit(std::as_const(index));
    int axis = rank - 1;
    while (axis >= 0 && ++index[axis] == shape[axis]) index[axis--] = 0;
    if (axis < 0) return;
  }
}

// A packed tensor with the shape of `like`.
inline Tensor allocate_like(const Tensor& like, DType dtype, Arena& arena) {
  Tensor packed = like;
  packed.dtype = dtype;
  packed.pack();
  packed.data = arena.allocate<uint8_t>(packed.count() * size_of(dtype));
  return packed;
}

// An output, and what is done to values on their way into it.
struct Destination {
  Tensor tensor;
  Store store;

  void narrow(int axis, int64_t start, int64_t extent) {
    tensor.narrow(axis, start, extent);
    if (axis != store.axis || store.mean.size() <= 1) return;
    store.mean = store.mean.subspan(start, extent);
    store.scale = store.scale.subspan(start, extent);
  }
};

}  // namespace headrace::kernels
