#include "runtime/pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <new>

namespace headrace::runtime {
namespace {

constexpr size_t kMappedFrom = size_t{64} << 10;  // so that freeing gives the memory back
constexpr size_t kHugeFrom = size_t{4} << 20;
constexpr int64_t kIdleTicks = 32;
constexpr std::align_val_t kAlignment{64};

// Eight sizes for each doubling.
size_t capacity_for(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 64);
  return std::max(step, (bytes + step - 1) / step * step);
}

uint8_t* allocate(size_t capacity) {
  if (capacity < kMappedFrom) return static_cast<uint8_t*>(::operator new(capacity, kAlignment));
  void* data = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
  if (capacity >= kHugeFrom) madvise(data, capacity, MADV_HUGEPAGE);
#endif
  return static_cast<uint8_t*>(data);
}

void deallocate(uint8_t* data, size_t capacity) {
  if (capacity < kMappedFrom) {
    ::operator delete(data, kAlignment);
  } else {
    munmap(data, capacity);
  }
}

}  // namespace

Buffer::~Buffer() { pool_->release(data_, capacity_, std::move(fence_)); }

bool Pool::Idle::usable() const {
  const std::shared_ptr<const Fence> alive = fence.lock();
  return !alive || alive->passed();
}

Pool::~Pool() {
  if (birthplace_.forked()) {
    new (&idle_) decltype(idle_)();  // a thread may have been changing it at the fork
    return;
  }
  for (const auto& [capacity, list] : idle_) {
    for (const Idle& idle : list) deallocate(idle.data, capacity);
  }
}

std::shared_ptr<Buffer> Pool::acquire(size_t bytes) {
  if (bytes > PTRDIFF_MAX / 2) throw std::bad_alloc();
  const size_t wanted = capacity_for(bytes);
  {
    const std::lock_guard lock(mutex_);
    for (auto it = idle_.lower_bound(wanted); it != idle_.end() && it->first <= 2 * wanted; ++it) {
      auto& [capacity, list] = *it;
      const auto found = std::find_if(list.rbegin(), list.rend(), std::mem_fn(&Idle::usable));
      if (found == list.rend()) continue;
      auto buffer = std::make_shared<Buffer>(shared_from_this(), found->data, capacity);
      list.erase(std::next(found).base());
      usage_.idle -= capacity;
      return buffer;
    }
  }
  uint8_t* data = allocate(wanted);
  const std::lock_guard lock(mutex_);
  usage_.held += wanted;
  usage_.peak = std::max(usage_.peak, usage_.held);
  return std::make_shared<Buffer>(shared_from_this(), data, wanted);
}

void Pool::release(uint8_t* data, size_t capacity, std::weak_ptr<const Fence> fence) {
  if (birthplace_.forked()) return deallocate(data, capacity);
  const std::lock_guard lock(mutex_);
  idle_[capacity].push_back({data, ticks_, std::move(fence)});
  usage_.idle += capacity;
  if (closed_) free_older_than(ticks_ + 1);
}

void Pool::free_older_than(int64_t tick) {
  for (auto it = idle_.begin(); it != idle_.end();) {
    const size_t capacity = it->first;
    std::erase_if(it->second, [&](const Idle& idle) {
      if (idle.since >= tick || !idle.usable()) return false;
      deallocate(idle.data, capacity);
      usage_.held -= capacity;
      usage_.idle -= capacity;
      return true;
    });
    it = it->second.empty() ? idle_.erase(it) : std::next(it);
  }
}

void Pool::tick() {
  const std::lock_guard lock(mutex_);
  if (++ticks_ % 8 == 0) free_older_than(ticks_ - kIdleTicks);
}

void Pool::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  free_older_than(ticks_ + 1);
}

Pool::Usage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace headrace::runtime
