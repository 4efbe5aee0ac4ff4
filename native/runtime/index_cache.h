// Finds a JPEG's entropy index by the hash of its bytes, so that none can ever be stale.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/index_file.h"

namespace headrace::runtime {

// Never evicts: under shuffling, a cache that did would lose each index before its next use.
class IndexMemory {
 public:
  struct Usage {
    size_t bytes = 0;  // of the indexes, with what it takes to find them
    size_t files = 0;
    size_t file_bytes = 0;
    bool full = false;
  };

  void set_limit(size_t bytes);
  Usage usage() const;

  // Valid for as long as this object.
  Bytes find(Hash key) const;

  // Does nothing past the limit.
  void insert(Hash key, Bytes index, size_t file_bytes);

 private:
  // Linear probing over records, each a hash, a length and an index.
  struct Shard {
    mutable std::mutex mutex;
    std::vector<const uint8_t*> records;
    size_t count = 0;

    size_t place_of(Hash key) const;
    void grow();
  };

  uint8_t* reserve(size_t record_bytes, size_t file_bytes);

  std::array<Shard, 64> shards_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<uint8_t[]>> chunks_;
  std::span<uint8_t> spare_;
  size_t limit_ = 0;
  Usage usage_;
};

// One pipeline's access to the process's memory and the machine's stored indexes.
class IndexCache {
 public:
  IndexCache(std::shared_ptr<IndexMemory> memory, const std::vector<std::string>& paths);

  Hash key_of(Bytes file);
  Bytes find(Hash key, Arena& arena);
  void insert(Hash key, Bytes index, size_t file_bytes) { memory_->insert(key, index, file_bytes); }

  size_t stored_files() const { return files_.size(); }

  // For benchmarks: every file looks new, as in a first epoch that never ends.
  void never_hit() { salt_ = 1; }

 private:
  std::shared_ptr<IndexMemory> memory_;
  std::vector<std::unique_ptr<IndexFile>> files_;
  std::atomic<size_t> likeliest_{0};  // the file that had the last hit
  std::atomic<uint64_t> salt_{0};
};

}  // namespace headrace::runtime
