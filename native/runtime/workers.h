// The thread pool. It takes jobs in order and shares out their rows.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/job.h"

namespace headrace::runtime {

class Workers {
 public:
  // Thread i is pinned to cpus[i % cpus.size()], if any are given.
  Workers(int threads, const std::vector<int>& cpus);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  void submit(std::shared_ptr<Job> job);

  // Cancels all jobs, and waits only for the rows that are running.
  void stop();

 private:
  void work(int cpu);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::vector<std::thread> threads_;
  bool stopped_ = false;
};

}  // namespace headrace::runtime
