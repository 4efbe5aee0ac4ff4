// One number for each sample of a batch, or one that all share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

namespace headrace::runtime {

// Doubles hold every size and position that we allow exactly.
class Column {
 public:
  Column(double shared = 0) : shared_(shared) {}
  explicit Column(std::vector<double> values) : values_(std::move(values)), varies_(true) {}

  double operator[](size_t row) const { return varies_ ? values_.at(row) : shared_; }

  int64_t whole(size_t row) const {
    const double value = (*this)[row];
    if (!(value > -0x1p62 && value < 0x1p62)) throw std::range_error("a number is out of range");
    return static_cast<int64_t>(value);
  }

 private:
  std::vector<double> values_;
  double shared_ = 0;
  bool varies_ = false;
};

}  // namespace headrace::runtime
