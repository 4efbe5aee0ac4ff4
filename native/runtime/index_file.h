// A data set's entropy indexes on disk. Version 1, little-endian:
//
//   header   "HRJPGIDX", version (8 bytes), the table's offset (8), its home slots (8)
//   records  each a check (8) and an index; the check covers the index and the file's whole hash
//   table    slots of the hash's low half (8), the record's offset (5) and its index's length (3),
//            by linear probing that runs on past the home slots; zeros where empty
//
// Lookups go through the page cache, which all ranks share. The file is not mapped, because a
// mapped file that is cut short, or replaced on a network drive, kills the process.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "core/arena.h"
#include "core/hash.h"
#include "core/status.h"

namespace headrace::runtime {

// Whether an index, with `overhead` bytes to find it by, is within 2% of its file.
inline bool is_affordable(size_t index_bytes, size_t overhead, size_t file_bytes) {
  return index_bytes > 0 && (index_bytes + overhead) * 50 <= file_bytes;
}

class IndexFile {
 public:
  // Null if it cannot be read, or is not an index of this version.
  static std::unique_ptr<IndexFile> open(const std::string& path);

  IndexFile(const IndexFile&) = delete;
  IndexFile& operator=(const IndexFile&) = delete;
  ~IndexFile();

  // Empty if it is absent or damaged.
  Bytes find(Hash key, Arena& arena) const;

 private:
  explicit IndexFile(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  uint64_t table_ = 0;
  uint64_t homes_ = 0;
};

// Any number of threads may add. Failing to write throws std::system_error.
class IndexFileWriter {
 public:
  // Writes to an empty file, which stays the caller's to close.
  explicit IndexFileWriter(int descriptor);

  // `stored` is false for a sound file that gets no index.
  Status add(Bytes jpeg, Arena& arena, bool& stored);

  // Until now, the file is not an index. Returns its size.
  uint64_t finish();

 private:
  int descriptor_;
  std::mutex mutex_;
  uint64_t end_;
  std::unordered_map<uint64_t, uint64_t> places_;  // the table's slots
};

}  // namespace headrace::runtime
