#include "runtime/order.h"

#include <algorithm>

#include "runtime/random.h"

namespace headrace::runtime {
namespace {

// The same for every pipeline, so that ranks agree whatever their seeds.
constexpr uint64_t kDealingKey = 0x6865616472616365;

}  // namespace

int64_t Order::index_at(int64_t position) const {
  const auto begin = [&](int64_t i) { return i * size / shards; };
  int64_t epoch = 0;
  int64_t offset = 0;
  if (padded_length > 0 || stick_to_shard) {
    const int64_t length = padded_length > 0 ? padded_length : begin(shard + 1) - begin(shard);
    epoch = position / length;
    offset = position % length;
  } else {
    // Moving on a shard each epoch walks round the whole data set.
    const int64_t place = (begin(shard) + position) % size;
    const int64_t owner = ((place + 1) * shards - 1) / size;
    epoch = position / size * shards + (owner - shard + shards) % shards;
    offset = place - begin(owner);
  }
  const int64_t current = stick_to_shard ? shard : (shard + epoch) % shards;
  const int64_t length = begin(current + 1) - begin(current);

  uint64_t index = std::min(offset, length - 1);
  if (key) index = permute(derive(derive(*key, epoch), current), length, index);
  index += begin(current);
  // Without this, a shuffled shard of a list that is sorted by class would hold a few classes.
  if (shuffle_after_epoch || (key && shards > 1)) {
    index = permute(derive(kDealingKey, shuffle_after_epoch ? epoch : 0), size, index);
  }
  return static_cast<int64_t>(index);
}

}  // namespace headrace::runtime
