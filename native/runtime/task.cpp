#include "runtime/task.h"

#include <algorithm>
#include <chrono>

namespace headrace::runtime {

void Events::signal() {
  {
    const std::lock_guard lock(mutex_);
    ++count_;
  }
  changed_.notify_all();
}

void Events::wait(uint64_t seen, double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return count_ != seen; });
}

std::vector<Failure> Task::failures() const {
  const std::lock_guard lock(mutex_);
  std::vector<Failure> sorted = failures_;
  std::ranges::sort(sorted, {}, &Failure::row);
  return sorted;
}

void Task::fail(size_t row, int step, Status status) {
  const std::lock_guard lock(mutex_);
  failures_.push_back({row, step, std::move(status)});
}

void Task::finish_rows(size_t count) {
  if (count > 0 && remaining_.fetch_sub(count) == count) events_->signal();
}

}  // namespace headrace::runtime
