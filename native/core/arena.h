// A worker's scratch memory. Every sample reuses the same addresses, so they stay in cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace headrace {

class Arena {
 public:
  static constexpr size_t kAlign = 64;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Uninitialised, aligned to kAlign, and valid until reset(). Throws std::bad_alloc.
  // Under the address sanitizer, each allocation is fenced like one from the heap.
  template <class T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>, "an arena runs no destructors");
    if (count > PTRDIFF_MAX / 2 / sizeof(T)) throw std::bad_alloc();
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

  template <class T, class... Args>
  T* create(Args&&... args) {
    return new (allocate<T>(1)) T(std::forward<Args>(args)...);
  }

  // Ends all allocations. What a rare huge sample needed goes back to the system.
  void reset();

  // Ends the allocations that are made during its lifetime.
  class Scope {
   public:
    explicit Scope(Arena& arena)
        : arena_(arena),
          used_(arena.used_),
          wanted_(arena.wanted_),
          overflow_(arena.overflow_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.rewind(used_, wanted_, overflow_); }

   private:
    Arena& arena_;
    size_t used_, wanted_, overflow_;
  };

 private:
  void rewind(size_t used, size_t wanted, size_t overflow);
  void* allocate_bytes(size_t bytes);

  uint8_t* block_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
  size_t wanted_ = 0;       // now, overflow included
  size_t peak_ = 0;         // of that, for this sample
  size_t recent_peak_ = 0;  // the most that a sample wanted since the last review
  int since_review_ = 0;
  std::vector<void*> overflow_;
};

}  // namespace headrace
