// Where the samples of a batch are in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "jpeg/jpeg.h"
#include "records/parser.h"
#include "runtime/column.h"
#include "runtime/pool.h"

namespace headrace::runtime {

inline constexpr int64_t kMaxSampleBytes = int64_t{8} << 30;

struct Samples {
  std::vector<std::span<uint8_t>> rows;
  std::vector<std::shared_ptr<Buffer>> buffers;  // none if the memory is borrowed
  std::vector<std::optional<jpeg::Info>> jpegs;  // none, or the headers that are known already
  std::vector<std::shared_ptr<const records::Parsed>> parsed{};  // likewise, for records
};

// In bytes. Throws std::length_error for a negative extent or a size past the limit.
int64_t sample_size(const std::vector<Column>& shape, int64_t item_size, size_t row);

// One buffer, with the samples back to back.
Samples allocate(Pool& pool, size_t rows, const std::vector<Column>& shape, int64_t item_size);

}  // namespace headrace::runtime
