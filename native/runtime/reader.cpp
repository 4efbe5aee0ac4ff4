#include "runtime/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <thread>

#include "runtime/files.h"

namespace headrace::runtime {
namespace {

constexpr int kMostThreads = 256;
constexpr size_t kMostAtOnce = 16;  // files that a thread takes, while none has had to wait
// A read that spent longer than this off the processor shows that more at a time would help.
constexpr int64_t kWaitedNs = 50'000;

int64_t version_of(const struct stat& info) {
#ifdef __APPLE__
  const timespec time = info.st_mtimespec;
#else
  const timespec time = info.st_mtim;
#endif
  const uint64_t changed = static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
  return static_cast<int64_t>((changed + info.st_size) & INT64_MAX);
}

Status from_errno(int code = errno) {
  if (code == ENOENT || code == ENOTDIR) return {Fault::missing, ""};
  return {Fault::unreadable, std::generic_category().message(code)};
}

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

}  // namespace

Read::Read(std::vector<std::string> paths, std::shared_ptr<Pool> pool,
           std::shared_ptr<Events> events, std::vector<Range> ranges,
           std::shared_ptr<const records::Parser> parser)
    : Task(paths.size(), 0, std::move(events)),
      paths_(std::move(paths)),
      ranges_(std::move(ranges)),
      parser_(std::move(parser)),
      pool_(std::move(pool)) {
  samples_.rows.resize(paths_.size());
  samples_.buffers.resize(paths_.size());
  samples_.jpegs.resize(paths_.size());
  if (parser_) samples_.parsed.resize(paths_.size());
}

// Copied, not mapped: a mapped file that shrinks would kill the process with a bus error.
Status Read::read_file(size_t row) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file{open(paths_[row].c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat info{};
  if (file.number < 0 || fstat(file.number, &info) != 0) return from_errno();
  if (S_ISDIR(info.st_mode)) return {Fault::unreadable, "it is a folder"};
  if (!S_ISREG(info.st_mode)) return {Fault::unreadable, "it is not a regular file"};
  const Range range = ranges_.empty() ? Range{0, info.st_size} : ranges_[row];
  if (range.version != 0 && range.version != version_of(info)) {
    return {Fault::unreadable,
            "it changed after this reader indexed it, which a new pipeline mends"};
  }
  if (info.st_size == 0) return {Fault::empty, ""};
  if (range.offset < 0 || range.size < 0) return {Fault::damaged, "its index is wrong"};
  if (range.size > info.st_size - range.offset) {
    return {Fault::truncated, "it ends before this sample does"};
  }
  if (range.size > kMaxFileBytes) {
    return {Fault::too_large, "the limit for a file or a record is 4 GiB"};
  }

  const auto size = static_cast<size_t>(range.size);
  std::shared_ptr<Buffer> buffer = pool_->acquire(size);
  const int error = read_all(file.number, range.offset, {buffer->data(), size});
  if (error == kEndedEarly) return {Fault::truncated, "it shrank while it was being read"};
  if (error != 0) return from_errno(error);
  keep(row, std::move(buffer), size);
  return {};
}

void Read::keep(size_t row, std::shared_ptr<Buffer> buffer, size_t size) {
  samples_.rows[row] = {buffer->data(), size};
  samples_.buffers[row] = std::move(buffer);
  // Here the bytes are in cache, and the planner is spared the work.
  if (parser_) samples_.parsed[row] = parser_->parse(samples_.rows[row]);
  if (jpeg::Info info;
      jpeg::has_signature(samples_.rows[row]) && jpeg::probe(samples_.rows[row], info).ok()) {
    samples_.jpegs[row] = info;
  }
}

bool Read::deliver(size_t row, std::span<const uint8_t> bytes, Status status, int64_t begin,
                   int64_t cpu) {
  if (row >= paths_.size() || !paths_[row].empty() || record->rows[row].end != 0) return false;
  try {
    if (status.ok()) {
      std::shared_ptr<Buffer> buffer = pool_->acquire(bytes.size());
      std::ranges::copy(bytes, buffer->data());
      keep(row, std::move(buffer), bytes.size());
    }
  } catch (const std::bad_alloc&) {
    status = {Fault::too_large, "there is not enough memory for it"};
  }
  if (!status.ok()) fail(row, 0, std::move(status));
  record->rows[row] = {begin, now_ns(), thread_number()};
  record->cpu += cpu;
  finish_rows(1);
  return true;
}

bool Read::run(size_t first, size_t count) {
  const ThreadUsage before = thread_usage();
  const int64_t begin = now_ns();
  size_t own = 0;
  for (size_t row = first; row < first + count; ++row) {
    if (paths_[row].empty()) continue;
    ++own;
    if (cancelled()) continue;
    try {
      const Record::Timer timer(record->rows[row]);
      if (Status status = read_file(row); !status.ok()) fail(row, 0, std::move(status));
    } catch (const std::bad_alloc&) {
      fail(row, 0, {Fault::too_large, "there is not enough memory for it"});
    }
  }
  const ThreadUsage after = thread_usage();
  const int64_t cpu = after.cpu_ns - before.cpu_ns;
  const int64_t elapsed = now_ns() - begin;
  record->cpu += cpu;
  finish_rows(own);
  // Being preempted by a worker takes time too, but is no wait.
  const auto files = static_cast<int64_t>(count);
  return 2 * (after.waits - before.waits) >= files && elapsed - cpu > kWaitedNs * files;
}

void Readers::submit(std::shared_ptr<Read> read) {
  if (read->passed()) return;
  const std::lock_guard lock(mutex_);
  waiting_ += read->paths_.size();
  queue_.push_back(std::move(read));
  staff();
}

// Wakes or starts two threads at most. Each of them calls for more, so the planner does not wait.
void Readers::staff() {
  for (size_t i = 0; i < 2 && waiting_ > calls_ + i && threads_ - sleeping_ < wanted_; ++i) {
    if (sleeping_ > 0) {
      --sleeping_;
      ++calls_;
      wake_.notify_one();
      continue;
    }
    try {
      std::thread([self = shared_from_this()] { self->work(); }).detach();
      ++threads_;
    } catch (const std::system_error&) {
      if (threads_ == 0) throw;
      return;
    }
  }
}

void Readers::work() {
  set_up_thread("headrace-read");
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (queue_.empty() || threads_ - sleeping_ > wanted_) {
      ++sleeping_;
      wake_.wait(lock, [&] { return calls_ > 0 || stopped_; });
      --calls_;
      continue;
    }
    std::shared_ptr<Read> read = queue_.front();
    const size_t first = read->next_;
    const size_t count = std::min(read->paths_.size() - first, std::max<size_t>(quick_ / 16, 1));
    read->next_ += count;
    if (read->next_ == read->paths_.size()) queue_.pop_front();
    waiting_ -= count;
    staff();
    lock.unlock();
    const bool slow = read->run(first, count);
    read.reset();
    lock.lock();
    wanted_ = std::clamp(wanted_ + (slow ? 2 : -1), least_, kMostThreads);
    quick_ = slow ? 0 : std::min(quick_ + count, 16 * kMostAtOnce);
  }
  if (--threads_ == 0) gone_.notify_all();
}

void Readers::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  queue_.clear();
  waiting_ = 0;
  wake_.notify_all();
  gone_.wait_for(lock, std::chrono::milliseconds(200), [&] { return threads_ == 0; });
}

}  // namespace headrace::runtime
