#include "runtime/workers.h"

namespace headrace::runtime {

Workers::Workers(int threads, const std::vector<int>& cpus) {
  try {
    for (int i = 0; i < threads; ++i) {
      threads_.emplace_back(&Workers::work, this, cpus.empty() ? -1 : cpus[i % cpus.size()]);
    }
  } catch (...) {
    stop();
    throw;
  }
}

void Workers::submit(std::shared_ptr<Job> job) {
  if (job->shared_rows() == 0) return;
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(job));
  }
  wake_.notify_one();  // the workers wake each other, so that the planner need not
}

void Workers::work(int cpu) {
  set_up_thread("headrace-work", cpu);
  Arena arena;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopped_ || !queue_.empty(); });
    if (stopped_) return;
    const std::shared_ptr<Job> job = queue_.front();
    const bool more = job->shared_rows() > 1 || queue_.size() > 1;
    lock.unlock();
    for (int i = 0; more && i < 2; ++i) wake_.notify_one();
    job->work(arena);
    lock.lock();
    if (!queue_.empty() && queue_.front() == job) queue_.pop_front();
  }
}

void Workers::stop() {
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    for (const auto& job : queue_) job->cancel();
    queue_.clear();
    threads.swap(threads_);
  }
  wake_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace headrace::runtime
