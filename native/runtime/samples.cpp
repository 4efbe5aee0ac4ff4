#include "runtime/samples.h"

namespace headrace::runtime {

int64_t sample_size(const std::vector<Column>& shape, int64_t item_size, size_t row) {
  // An empty axis does not excuse the others, whose strides must not overflow either.
  int64_t bytes = item_size;
  bool empty = false;
  for (const Column& column : shape) {
    const int64_t extent = column.whole(row);
    empty |= extent == 0;
    if (extent < 0 || (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) ||
        bytes > kMaxSampleBytes) {
      throw std::length_error("the limit for a sample is 8 GiB");
    }
  }
  return empty ? 0 : bytes;
}

Samples allocate(Pool& pool, size_t rows, const std::vector<Column>& shape, int64_t item_size) {
  std::vector<size_t> sizes(rows);
  size_t total = 0;
  for (size_t row = 0; row < rows; ++row) total += sizes[row] = sample_size(shape, item_size, row);
  Samples samples{{}, {pool.acquire(total)}, {}};
  samples.rows.reserve(rows);
  uint8_t* next = samples.buffers[0]->data();
  for (const size_t size : sizes) {
    samples.rows.emplace_back(next, size);
    next += size;
  }
  return samples;
}

}  // namespace headrace::runtime
