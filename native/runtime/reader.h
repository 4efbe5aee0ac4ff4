// Reads files ahead of the workers, on as many threads as the storage's latency calls for.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/samples.h"
#include "runtime/task.h"

namespace headrace::runtime {

inline constexpr int64_t kMaxFileBytes = int64_t{4} << 30;

struct Range {
  int64_t offset;
  int64_t size;
  int64_t version = 0;  // the file's size plus its time of change in nanoseconds, or 0 for any
};

// Owns all that it touches, so a read that never returns can be left behind.
class Read : public Task {
 public:
  // With no `ranges`, whole files. A row with an empty path waits for `deliver`.
  Read(std::vector<std::string> paths, std::shared_ptr<Pool> pool, std::shared_ptr<Events> events,
       std::vector<Range> ranges = {}, std::shared_ptr<const records::Parser> parser = {});

  // Settles such a row, from any thread, with its bytes or its fault. Returns false for a row
  // that does not wait. `begin` and `cpu` are the fetch's start and its cost, in nanoseconds.
  bool deliver(size_t row, std::span<const uint8_t> bytes, Status status, int64_t begin,
               int64_t cpu);

  // Once the task has passed. A file that failed is empty.
  Samples take() { return std::move(samples_); }

 private:
  friend class Readers;

  // Returns whether the storage was slow.
  bool run(size_t first, size_t count);
  Status read_file(size_t row);
  void keep(size_t row, std::shared_ptr<Buffer> buffer, size_t size);

  std::vector<std::string> paths_;
  std::vector<Range> ranges_;
  std::shared_ptr<const records::Parser> parser_;
  std::shared_ptr<Pool> pool_;
  Samples samples_;
  size_t next_ = 0;  // under the readers' lock
};

class Readers : public std::enable_shared_from_this<Readers> {
 public:
  // `least` threads are enough for files in the page cache.
  explicit Readers(int least) : least_(least), wanted_(least) {}

  void submit(std::shared_ptr<Read> read);

  // Waits a moment for the threads. One that is stuck in the system ends when it comes back.
  void stop();

 private:
  void work();
  void staff();

  const int least_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable gone_;
  std::deque<std::shared_ptr<Read>> queue_;
  size_t waiting_ = 0;  // files in the queue
  size_t quick_ = 0;    // files read since the last slow one
  int wanted_;          // reads at a time
  int threads_ = 0;
  int sleeping_ = 0;  // and not yet called
  int calls_ = 0;
  bool stopped_ = false;
};

}  // namespace headrace::runtime
