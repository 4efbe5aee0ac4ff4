#include "runtime/index_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace headrace::runtime {
namespace {

constexpr size_t kPrefix = sizeof(Hash) + sizeof(uint32_t);
constexpr size_t kTableShare = 16;  // the most that a table holds for each record
constexpr size_t kChunk = size_t{4} << 20;

Hash key_in(const uint8_t* record) {
  Hash key;
  std::memcpy(&key, record, sizeof(key));
  return key;
}

}  // namespace

size_t IndexMemory::Shard::place_of(Hash key) const {
  size_t place = key.low % records.size();
  while (records[place] != nullptr && key_in(records[place]) != key) {
    if (++place == records.size()) place = 0;
  }
  return place;
}

void IndexMemory::Shard::grow() {
  const std::vector<const uint8_t*> old =
      std::exchange(records, std::vector<const uint8_t*>(2 * (count + 1)));
  for (const uint8_t* record : old) {
    if (record != nullptr) records[place_of(key_in(record))] = record;
  }
}

void IndexMemory::set_limit(size_t bytes) {
  const std::lock_guard lock(mutex_);
  usage_.full &= bytes <= limit_;
  limit_ = bytes;
}

IndexMemory::Usage IndexMemory::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

Bytes IndexMemory::find(Hash key) const {
  const Shard& shard = shards_[key.high % shards_.size()];
  const std::lock_guard lock(shard.mutex);
  const uint8_t* record = shard.count > 0 ? shard.records[shard.place_of(key)] : nullptr;
  if (record == nullptr) return {};
  uint32_t length = 0;
  std::memcpy(&length, record + sizeof(Hash), sizeof(length));
  return {record + kPrefix, length};
}

uint8_t* IndexMemory::reserve(size_t record_bytes, size_t file_bytes) {
  const std::lock_guard lock(mutex_);
  if (usage_.bytes + record_bytes + kTableShare > limit_) {
    usage_.full = true;
    return nullptr;
  }
  if (record_bytes > spare_.size()) {
    // Pages that are never written cost nothing, so a chunk's unused end is free.
    const size_t size = std::max(kChunk, record_bytes);
    spare_ = {chunks_.emplace_back(new uint8_t[size]).get(), size};
  }
  usage_.bytes += record_bytes + kTableShare;
  usage_.files += 1;
  usage_.file_bytes += file_bytes;
  return std::exchange(spare_, spare_.subspan(record_bytes)).data();
}

void IndexMemory::insert(Hash key, Bytes index, size_t file_bytes) {
  if (!is_affordable(index.size(), kPrefix + kTableShare, file_bytes)) return;
  Shard& shard = shards_[key.high % shards_.size()];
  const std::lock_guard lock(shard.mutex);
  if (5 * (shard.count + 1) > 4 * shard.records.size()) shard.grow();
  const uint8_t*& place = shard.records[shard.place_of(key)];
  uint8_t* record = place == nullptr ? reserve(kPrefix + index.size(), file_bytes) : nullptr;
  if (record == nullptr) return;
  const auto length = static_cast<uint32_t>(index.size());
  std::memcpy(record, &key, sizeof(key));
  std::memcpy(record + sizeof(key), &length, sizeof(length));
  std::ranges::copy(index, record + kPrefix);
  place = record;
  ++shard.count;
}

IndexCache::IndexCache(std::shared_ptr<IndexMemory> memory, const std::vector<std::string>& paths)
    : memory_(std::move(memory)) {
  for (const std::string& path : paths) {
    if (auto file = IndexFile::open(path)) files_.push_back(std::move(file));
  }
}

Hash IndexCache::key_of(Bytes file) {
  Hash key = hash_of(file);
  if (salt_.load(std::memory_order_relaxed) != 0) {
    key = {key.low ^ mix(++salt_), key.high ^ mix(++salt_)};
  }
  return key;
}

Bytes IndexCache::find(Hash key, Arena& arena) {
  if (const Bytes index = memory_->find(key); !index.empty()) return index;
  const size_t first = likeliest_.load(std::memory_order_relaxed);
  for (size_t i = 0; i < files_.size(); ++i) {
    const size_t place = (first + i) % files_.size();
    if (const Bytes index = files_[place]->find(key, arena); !index.empty()) {
      if (i > 0) likeliest_.store(place, std::memory_order_relaxed);
      return index;
    }
  }
  return {};
}

}  // namespace headrace::runtime
