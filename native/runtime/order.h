// Which sample a reader gives at each position of its endless stream.
#pragma once

#include <cstdint>
#include <optional>

namespace headrace::runtime {

struct Order {
  int64_t size = 1;  // of the whole data set; at least `shards`
  int64_t shards = 1;
  int64_t shard = 0;  // in the first epoch
  bool stick_to_shard = false;
  int64_t padded_length = 0;  // of every epoch, or 0 for no padding
  // Shuffles within the shard each epoch. Which shard owns a sample never depends on it.
  std::optional<uint64_t> key;
  bool shuffle_after_epoch = false;  // deals all samples to the shards anew each epoch

  int64_t index_at(int64_t position) const;
};

}  // namespace headrace::runtime
