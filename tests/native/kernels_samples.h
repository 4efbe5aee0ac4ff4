// Random tensors for the kernels' tests. A seed gives the same ones on every machine, so no
// expression here draws twice: compilers differ in the order that they evaluate arguments in.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <vector>

#include "kernels/kernels.h"

namespace samples {

using namespace headrace;
using Shape = std::vector<int64_t>;

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t x = state_ += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
  }
  // Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % (high - low + 1));
  }
  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool one_in(int count) { return bits() % count == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }
  DType dtype() { return static_cast<DType>(bits() % 12); }
  // Often next to a multiple of a vector's width.
  int64_t extent(int64_t most) {
    const int64_t edge = pick<int64_t>({1, 4, 8, 16, 32, 64, 128});
    return one_in(2) ? between(1, most) : std::clamp<int64_t>(edge + between(-1, 1), 1, most);
  }

 private:
  uint64_t state_;
};

// Calls `visit(address, index along axis)` for each element, in row-major order.
template <class Visit>
void each(const Tensor& tensor, int axis, Visit visit) {
  std::array<int64_t, kMaxRank> index{};
  int64_t offset = 0;
  for (int64_t left = tensor.count(); left > 0; --left) {
    visit(tensor.data + offset, index[axis]);
    for (int i = tensor.rank - 1; i >= 0; --i) {
      offset += tensor.stride[i];
      if (++index[i] < tensor.shape[i]) break;
      offset -= tensor.stride[i] * std::exchange(index[i], 0);
    }
  }
}

// The elements, packed.
inline std::vector<uint8_t> bytes_of(const Tensor& tensor) {
  const int64_t size = size_of(tensor.dtype);
  std::vector<uint8_t> bytes(tensor.count() * size);
  uint8_t* to = bytes.data();
  each(tensor, 0, [&](const uint8_t* at, int64_t) { to = std::copy_n(at, size, to); });
  return bytes;
}

// A tensor in a heap block that ends where it does, so that the sanitizer sees any overrun.
class Sample {
 public:
  // With `random`, the axes are reordered, flipped and spaced out.
  Sample(DType dtype, const Shape& shape, Random* random = nullptr) {
    const int rank = static_cast<int>(shape.size());
    tensor = {nullptr, dtype, rank};
    std::copy(shape.begin(), shape.end(), tensor.shape.begin());
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (random && rank > 1) {
      if (random->one_in(2)) std::rotate(order.begin(), order.end() - 1, order.end());  // planar
      for (int swaps = random->pick({0, 0, 0, 1, 2}); swaps > 0; --swaps) {
        const int64_t first = random->between(0, rank - 2);
        std::swap(order[first], order[first + 1]);
      }
    }
    int64_t step = size_of(dtype);
    if (random && random->one_in(16)) step *= 2;
    size_ = size_of(dtype);
    for (int i = rank - 1; i >= 0; --i) {
      tensor.stride[order[i]] = step;
      size_ += step * (shape[order[i]] - 1);
      step *= shape[order[i]] + (random && random->one_in(4));
    }
    if (tensor.count() == 0) size_ = 0;
    const int64_t skew = random ? random->pick<int64_t>({0, 0, 1, 8, 16, 40}) : 0;
    size_ += skew;
    block_.reset(new uint8_t[size_]);
    std::fill_n(block_.get(), size_, kUntouched);
    tensor.data = block_.get() + skew;
    for (int axis = 0; random && size_ > skew && axis < rank; ++axis) {
      if (random->one_in(4)) tensor.flip(axis);
    }
  }

  // Copies the values of `from`.
  Sample(const Tensor& from, Random* random)
      : Sample(from.dtype, Shape(from.shape.begin(), from.shape.begin() + from.rank), random) {
    const std::vector<uint8_t> bytes = bytes_of(from);
    const uint8_t* next = bytes.data();
    const int64_t size = size_of(from.dtype);
    each(tensor, 0,
         [&](uint8_t* at, int64_t) { std::copy_n(std::exchange(next, next + size), size, at); });
  }

  // Whether the gaps between elements are as they were. It wipes the elements.
  bool gaps_untouched() {
    each(tensor, 0,
         [&](uint8_t* at, int64_t) { std::fill_n(at, size_of(tensor.dtype), kUntouched); });
    return std::count(block_.get(), block_.get() + size_, kUntouched) == size_;
  }

  Tensor tensor;

 private:
  static constexpr uint8_t kUntouched = 0xA5;
  std::unique_ptr<uint8_t[]> block_;
  int64_t size_;
};

// Hands over an HWC image through the smallest ring allowed, and fails at row `bad_row`.
class Decoder final : public RowSource {
 public:
  Decoder(const Tensor& image, bool grey, int bad_row = INT32_MAX)
      : image_(image), planes_(grey ? 1 : image.shape[2]), bad_row_(bad_row) {
    height = static_cast<int>(image.shape[0]);
    width = static_cast<int>(image.shape[1]);
    channels = static_cast<int>(image.shape[2]);
  }

  Rows start(int keep) override {
    const uint32_t count = keep >= height ? height : std::bit_ceil(static_cast<uint32_t>(keep));
    rows_ = {{}, width + 3, keep >= height ? ~0U : count - 1};
    for (auto& plane : planes_)
      plane.resize((count - 1) * rows_.stride + width + Rows::kRowSlack, 0x5A);
    for (int c = 0; c < channels; ++c) rows_.plane[c] = planes_[c % planes_.size()].data();
    return rows_;
  }

  Status advance(int end) override {
    if (end < done_ || end > height) return {Fault::internal, "rows were asked for out of order"};
    if (end > bad_row_) return {Fault::truncated, "it ends early"};
    for (; done_ < end; ++done_) {
      for (int c = 0; c < channels; ++c) {
        uint8_t* to = const_cast<uint8_t*>(rows_.row(c, done_));
        const uint8_t* from = image_.data + done_ * image_.stride[0] + c * image_.stride[2];
        for (int x = 0; x < width; ++x) to[x] = from[x * image_.stride[1]];
      }
    }
    return {};
  }

 private:
  Tensor image_;
  std::vector<std::vector<uint8_t>> planes_;
  int bad_row_;
  Rows rows_;
  int done_ = 0;
};

// A Store with its own parameters.
struct RandomStore {
  RandomStore(const Shape& shape, Random& random) {
    const int rank = static_cast<int>(shape.size());
    store.cold = random.one_in(2);
    if (random.one_in(3)) return;
    if (rank > 0)
      store.axis = random.one_in(4) ? static_cast<int>(random.between(0, rank - 1)) : rank - 1;
    for (int64_t left = rank == 0 || random.one_in(4) ? 1 : shape[store.axis]; left > 0; --left) {
      mean.push_back(static_cast<float>(random.real(-20, 130)));
      scale.push_back(static_cast<float>(random.real(-1, 2)));
    }
    store.mean = mean;
    store.scale = scale;
    store.shift = random.pick({0.0F, 0.5F, 100.25F});
  }
  RandomStore(const RandomStore&) = delete;

  std::vector<float> mean;
  std::vector<float> scale;
  kernels::Store store;
};

}  // namespace samples
