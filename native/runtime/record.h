// Where a task's time went. It holds no samples, so a profile can keep it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/process.h"

namespace headrace::runtime {

// What one step cost: nanoseconds by the clock, then two counts.
enum Measure {
  kLookup,
  kHeaders,
  kScan,
  kEntropy,
  kIdct,
  kColour,
  kKernel,
  kHits,
  kMisses,
  kMeasures
};
using Measures = std::array<int64_t, kMeasures>;

// Each row is written by the thread that runs it, and all are read once the task has passed.
struct Record {
  // Reading the clock between stages costs 2%, so a sample of the rows stands for all.
  static constexpr size_t kTimedEvery = 7;

  struct Row {
    int64_t begin = 0;
    int64_t end = 0;
    int64_t thread = 0;
  };

  // Fills in a row for its own lifetime.
  class Timer {
   public:
    explicit Timer(Row& row) : row_(row) { row_ = {now_ns(), 0, thread_number()}; }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { row_.end = now_ns(); }

   private:
    Row& row_;
  };

  Record(size_t row_count, size_t step_count) : rows(row_count), steps(step_count) {}
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;

  std::vector<Row> rows;
  std::atomic<int64_t> cpu{0};  // less than the rows' times where threads waited or were preempted
  int64_t gpu = 0;  // from the first copy to the last, with any waits for other work in between
  std::vector<std::array<std::atomic<int64_t>, kMeasures>> steps;
};

}  // namespace headrace::runtime
