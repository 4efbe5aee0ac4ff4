#include "runtime/job.h"

#include <algorithm>
#include <numeric>
#include <thread>

namespace headrace::runtime {

Job::Job(Program program, size_t rows, const std::vector<size_t>& deferred,
         std::shared_ptr<Events> events)
    : Task(rows, program.steps.size(), std::move(events)),
      program_(std::move(program)),
      with_workers_(rows) {
  std::vector<bool> left_out(rows);
  for (const size_t row : deferred) left_out.at(row) = true;
  std::vector<size_t> bytes(rows);
  for (const Slot& slot : program_.slots) {
    if (!slot.rows) continue;
    for (size_t row = 0; row < rows; ++row) {
      const int64_t own = program_.row_in(slot, row);
      if (own >= 0) bytes[row] += slot.rows->at(own).size();
    }
  }
  program_.last_use.resize(program_.slots.size());
  for (int step = 0; step < std::ssize(program_.steps); ++step) {
    for (const int slot : inputs_of(program_.steps[step])) program_.last_use.at(slot) = step;
  }
  // Unusually large samples go first, so that the batch does not end up waiting for one.
  const size_t total = std::reduce(bytes.begin(), bytes.end());
  order_.reserve(rows);
  for (const bool large : {true, false}) {
    for (size_t row = 0; row < rows; ++row) {
      if (!left_out[row] && (bytes[row] * rows > total + total / 4) == large) order_.push_back(row);
    }
  }
}

void Job::work(Arena& arena) {
  const int64_t cpu = thread_cpu_ns();
  size_t done = 0;
  ++running_;  // before any check, so that abandon() sees either this or stops it
  for (size_t turn = next_++; turn < order_.size(); turn = next_++, ++done) {
    run_row(order_[turn], {}, arena);
  }
  --running_;
  if (done > 0) record->cpu += thread_cpu_ns() - cpu;
  leave(done);
}

void Job::run(size_t row, std::span<const Tensor> images, Arena& arena) {
  const int64_t cpu = thread_cpu_ns();
  ++running_;
  run_row(row, images, arena);
  --running_;
  record->cpu += thread_cpu_ns() - cpu;
  leave(1);
}

void Job::run_row(size_t row, std::span<const Tensor> images, Arena& arena) {
  if (cancelled()) return;
  const Record::Timer timer(record->rows.at(row));
  if (program_.simulated_seconds > 0) {
    std::this_thread::sleep_for(std::chrono::duration<double>(program_.simulated_seconds));
    return;
  }
  Outcome outcome = execute(program_, row, images, arena, *record);
  if (!outcome.status.ok()) {
    fail(row, outcome.step, std::move(outcome.status));
    if (program_.offload) program_.offload->drop(row);
  }
  arena.reset();
}

void Job::leave(size_t rows) {
  if (!program_.offload) return finish_rows(rows);
  if (rows > 0 && with_workers_.fetch_sub(rows) == rows) start_gpu();
}

void Job::start_gpu() {
  ++running_;
  program_.offload->start(!cancelled(), [self = shared_from_this()](Offload::Report report) {
    for (auto& [row, step, status] : report.failures) self->fail(row, step, std::move(status));
    self->gpu_error_ = std::move(report.error);
    self->record->gpu = report.ns;
    --self->running_;
    self->finish_rows(self->record->rows.size());
  });
}

void Job::abandon() {
  cancel();
  while (running_.load() > 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace headrace::runtime
