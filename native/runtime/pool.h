// Buffers that are used again, since fresh pages cost more than filling them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/process.h"

namespace headrace::runtime {

// Work that may still touch a buffer after its last owner has let go.
class Fence {
 public:
  virtual ~Fence() = default;
  virtual bool passed() const = 0;
};

class Pool;

// Goes back to its pool when destroyed, and is reused once its fence has passed or died.
class Buffer {
 public:
  Buffer(std::shared_ptr<Pool> pool, uint8_t* data, size_t capacity)
      : pool_(std::move(pool)), data_(data), capacity_(capacity) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  uint8_t* data() const { return data_; }
  void set_fence(std::weak_ptr<const Fence> fence) { fence_ = std::move(fence); }

 private:
  std::shared_ptr<Pool> pool_;
  uint8_t* data_;
  size_t capacity_;
  std::weak_ptr<const Fence> fence_;
};

class Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Usage {
    size_t held = 0;  // bytes, idle ones included
    size_t idle = 0;
    size_t peak = 0;
  };

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // Aligned to 64 bytes. Throws std::bad_alloc.
  std::shared_ptr<Buffer> acquire(size_t bytes);

  // Called once a batch: frees what has been idle for long.
  void tick();

  // Frees what is idle, and from now on whatever comes back.
  void close();

  Usage usage() const;

 private:
  friend class Buffer;

  struct Idle {
    uint8_t* data;
    int64_t since;
    std::weak_ptr<const Fence> fence;

    bool usable() const;
  };

  void release(uint8_t* data, size_t capacity, std::weak_ptr<const Fence> fence);
  void free_older_than(int64_t tick);

  Birthplace birthplace_;
  mutable std::mutex mutex_;
  std::map<size_t, std::vector<Idle>> idle_;  // by capacity, the latest last
  Usage usage_;
  int64_t ticks_ = 0;
  bool closed_ = false;
};

}  // namespace headrace::runtime
