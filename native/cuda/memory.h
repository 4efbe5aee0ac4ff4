// A bounded pool of GPU memory or pinned host memory. Freeing either stalls the whole device, so a
// pool that has reached its working size never does.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "cuda/context.h"

namespace headrace::cuda {

class Memory;

// Goes back to its pool when destroyed, and is used again once its readers have finished with it.
class Block {
 public:
  Block(Memory& pool, uint8_t* data, size_t capacity)
      : pool_(pool), data_(data), capacity_(capacity) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  uint8_t* data() const { return data_; }

  // Work that is on any stream when the block is destroyed may still use it.
  void lend() { lent_ = true; }

 private:
  Memory& pool_;
  uint8_t* data_;
  size_t capacity_;
  bool lent_ = false;
};

class Memory {
 public:
  enum class Kind { device, pinned };

  struct Usage {
    size_t held = 0;  // bytes, idle ones included
    size_t idle = 0;
    size_t peak = 0;
  };

  Memory(const Context& context, Kind kind) : context_(context), kind_(kind) {}

  // Waits while too many blocks are with their readers; or without `may_wait` returns null then.
  // Throws Error when there is no memory.
  std::unique_ptr<Block> acquire(size_t bytes, bool may_wait = true);

  // Frees what is idle. Blocks that come back later are kept only if `keep` is true.
  void trim(bool keep);

  void set_limit(size_t bytes);
  // With `exact`, each block has the size asked for and serves once, so that a sanitizer sees every
  // access past its end or its life.
  void set_exact(bool exact) { exact_ = exact; }
  bool exact() const { return exact_; }
  Usage usage() const;

 private:
  friend class Block;

  struct Idle {
    uint8_t* data;
    int64_t since;
    std::optional<Event> fence;

    bool usable() const { return !fence || fence->passed(); }
    void wait() const {
      if (fence) fence->wait();
    }
  };
  using Lock = std::unique_lock<std::mutex>;

  void release(uint8_t* data, size_t capacity, std::optional<Event> fence);
  uint8_t* allocate(size_t capacity);
  void free_idle(int64_t before, bool wait);
  Error out_of_memory(size_t bytes) const;

  const Context& context_;
  const Kind kind_;
  mutable std::mutex mutex_;
  std::multimap<size_t, Idle> idle_;  // by capacity, the latest last
  Usage usage_;
  size_t limit_ = SIZE_MAX;
  bool keep_ = true;
  bool exact_ = false;
};

}  // namespace headrace::cuda
