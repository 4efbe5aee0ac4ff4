// Work on the rows of a batch, which any number of threads share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/status.h"
#include "runtime/pool.h"
#include "runtime/record.h"

namespace headrace::runtime {

// Counts finished tasks, so that the planner can sleep until there is news.
class Events {
 public:
  uint64_t count() const { return count_.load(); }
  void signal();
  // Returns once the count has left `seen`, or after `seconds`.
  void wait(uint64_t seen, double seconds);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<uint64_t> count_{0};
};

struct Failure {
  size_t row;
  int step;
  Status status;
};

class Task : public Fence {
 public:
  Task(size_t rows, size_t steps, std::shared_ptr<Events> events)
      : record(std::make_shared<Record>(rows, steps)),
        events_(std::move(events)),
        remaining_(rows) {}

  const std::shared_ptr<Record> record;

  bool passed() const override { return remaining_.load() == 0; }

  // Rows that have not begun never will.
  void cancel() { cancelled_.store(true); }

  // Once the task has passed: ordered by row.
  std::vector<Failure> failures() const;

  void fail(size_t row, int step, Status status);

 protected:
  bool cancelled() const { return cancelled_.load(); }
  void finish_rows(size_t count);

 private:
  std::shared_ptr<Events> events_;
  std::atomic<size_t> remaining_;
  std::atomic<bool> cancelled_{false};
  mutable std::mutex mutex_;
  std::vector<Failure> failures_;
};

}  // namespace headrace::runtime
