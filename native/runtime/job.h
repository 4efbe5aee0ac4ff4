// A program on its way through the workers.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "runtime/program.h"
#include "runtime/task.h"

namespace headrace::runtime {

// The job owns none of its slots' memory. Either that is pooled and fenced by the job, or its owner
// calls abandon() before letting go.
class Job : public Task, public std::enable_shared_from_this<Job> {
 public:
  // The workers leave out `deferred` rows: whoever decodes their images calls run() or skip().
  Job(Program program, size_t rows, const std::vector<size_t>& deferred,
      std::shared_ptr<Events> events);

  size_t steps() const { return program_.steps.size(); }
  size_t shared_rows() const { return order_.size(); }

  // Runs rows that nobody has taken, until there are none.
  void work(Arena& arena);

  void run(size_t row, std::span<const Tensor> images, Arena& arena);
  void skip() { leave(1); }

  // Cancels, and waits for the rows that are running, and for the GPU.
  void abandon();

  // Once it has passed: what kept the GPU from doing its part, if anything did.
  const std::string& gpu_error() const { return gpu_error_; }

 private:
  void run_row(size_t row, std::span<const Tensor> images, Arena& arena);
  void leave(size_t rows);
  void start_gpu();

  Program program_;
  std::vector<size_t> order_;
  std::atomic<size_t> next_{0};
  std::atomic<int> running_{0};
  std::atomic<size_t> with_workers_;  // rows
  std::string gpu_error_;
};

}  // namespace headrace::runtime
