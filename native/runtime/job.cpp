#include "runtime/job.h"

#include <algorithm>
#include <numeric>
#include <thread>

namespace headrace::runtime {

Job::Job(Program program, size_t rows, const std::vector<size_t>& deferred,
         std::shared_ptr<Events> events)
    : Task(rows, program.steps.size(), std::move(events)), program_(std::move(program)) {
  std::vector<bool> left_out(rows);
  for (const size_t row : deferred) left_out.at(row) = true;
  std::vector<size_t> bytes(rows);
  for (const Slot& slot : program_.slots) {
    if (!slot.rows) continue;
    for (size_t row = 0; row < rows; ++row) bytes[row] += slot.rows->at(row).size();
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

bool Job::run_next(Arena& arena) {
  const size_t turn = next_.fetch_add(1, std::memory_order_relaxed);
  if (turn >= order_.size()) return false;
  run(order_[turn], {}, arena);
  return true;
}

void Job::run(size_t row, std::span<const Tensor> images, Arena& arena) {
  ++running_;  // before the check, so that abandon() sees either this or stops it
  if (!cancelled() && program_.simulated_seconds > 0) {
    const Record::Timer timer(record->rows.at(row));
    std::this_thread::sleep_for(std::chrono::duration<double>(program_.simulated_seconds));
  } else if (!cancelled()) {
    const Record::Timer timer(record->rows.at(row));
    Outcome outcome = execute(program_, row, images, arena, *record);
    if (!outcome.status.ok()) fail(row, outcome.step, std::move(outcome.status));
    arena.reset();
  }
  --running_;
  finish_row();
}

void Job::abandon() {
  cancel();
  while (running_.load() > 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace headrace::runtime
