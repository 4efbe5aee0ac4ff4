#include "cuda/memory.h"

#include <algorithm>
#include <bit>

namespace headrace::cuda {
namespace {

// A loop that never waits for the GPU can queue many steps, each of which holds on to a batch.
constexpr int kMostWithReaders = 4;
constexpr int64_t kStaleNs = 10'000'000'000;
constexpr unsigned kPortable = 1;

// Four sizes for each doubling.
size_t capacity_for(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 4, 512);
  return (bytes + step - 1) / step * step;
}

std::string megabytes(size_t bytes) {
  return std::to_string((bytes + 999'999) / 1'000'000) + " MB";
}

}  // namespace

Block::~Block() {
  if (pool_.context_.birthplace.forked()) return;
  const Context::Scope scope(pool_.context_);
  try {
    std::optional<Event> fence;
    if (lent_) fence.emplace(pool_.context_);
    pool_.release(data_, capacity_, std::move(fence));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Nobody can tell when its readers finish, so it is never used again.
  }
}

std::unique_ptr<Block> Memory::acquire(size_t bytes, bool may_wait) {
  bytes = std::max<size_t>(bytes, 1);
  const Context::Scope scope(context_);
  Lock lock(mutex_);
  if (bytes > limit_) throw out_of_memory(bytes);
  const size_t wanted = exact_ ? bytes : std::min(capacity_for(bytes), limit_);
  const auto take = [&](auto place) {
    auto node = idle_.extract(place);
    usage_.idle -= node.key();
    lock.unlock();
    auto block = std::make_unique<Block>(*this, node.mapped().data, node.key());
    node.mapped().wait();
    return block;
  };

  auto oldest = idle_.end();
  int with_readers = 0;
  for (auto it = idle_.lower_bound(wanted); it != idle_.end() && it->first <= 2 * wanted; ++it) {
    if (!exact_ && it->second.usable()) return take(it);
    if (with_readers++ == 0 || it->second.since < oldest->second.since) oldest = it;
  }
  const bool tight = usage_.held + wanted > limit_;
  if (!exact_ && with_readers >= (tight ? 1 : kMostWithReaders)) {
    return may_wait ? take(oldest) : nullptr;
  }

  free_idle(runtime::now_ns() - (exact_ ? 0 : kStaleNs), false);
  uint8_t* data = allocate(wanted);
  if (data == nullptr) {
    if (!may_wait) return nullptr;
    free_idle(INT64_MAX, true);
    data = allocate(wanted);
  }
  if (data == nullptr) throw out_of_memory(wanted);
  return std::make_unique<Block>(*this, data, wanted);
}

uint8_t* Memory::allocate(size_t capacity) {
  if (usage_.held + capacity > limit_) return nullptr;
  const Driver& driver = context_.driver;
  void* data = nullptr;
  const Result result = kind_ == Kind::device ? driver.allocate(&data, capacity)
                                              : driver.allocate_pinned(&data, capacity, kPortable);
  if (result == kOutOfMemory) return nullptr;
  driver.check(result, "allocating memory");
  usage_.held += capacity;
  usage_.peak = std::max(usage_.peak, usage_.held);
  return static_cast<uint8_t*>(data);
}

Error Memory::out_of_memory(size_t bytes) const {
  const std::string need =
      "a batch needs " + megabytes(bytes) + " more, and headrace holds " + megabytes(usage_.held);
  if (kind_ == Kind::pinned) return Error("there is no more pinned host memory: " + need);
  if (bytes <= limit_ && usage_.held + bytes <= limit_)
    return Error("it is out of memory: " + need);
  return Error("it is out of memory: " + need + " of its limit of " + megabytes(limit_) +
               ", which HEADRACE_GPU_MEMORY_MB sets");
}

void Memory::release(uint8_t* data, size_t capacity, std::optional<Event> fence) {
  const Lock lock(mutex_);
  idle_.emplace(capacity, Idle{data, runtime::now_ns(), std::move(fence)});
  usage_.idle += capacity;
  if (!keep_ || exact_) free_idle(INT64_MAX, false);
}

void Memory::free_idle(int64_t before, bool wait) {
  for (auto it = idle_.begin(); it != idle_.end();) {
    const auto& [capacity, idle] = *it;
    if (idle.since > before || !(wait || idle.usable())) {
      ++it;
      continue;
    }
    if (wait) idle.wait();
    (kind_ == Kind::device ? context_.driver.free : context_.driver.free_pinned)(idle.data);
    usage_.held -= capacity;
    usage_.idle -= capacity;
    it = idle_.erase(it);
  }
}

void Memory::trim(bool keep) {
  const Context::Scope scope(context_);
  const Lock lock(mutex_);
  keep_ = keep;
  free_idle(INT64_MAX, false);
}

void Memory::set_limit(size_t bytes) {
  const Lock lock(mutex_);
  limit_ = bytes;
  keep_ = true;
}

Memory::Usage Memory::usage() const {
  const Lock lock(mutex_);
  return usage_;
}

}  // namespace headrace::cuda
