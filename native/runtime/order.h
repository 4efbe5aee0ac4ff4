// Which sample a reader gives at each position of its endless stream.
//
// Checkpoints depend on these bits. Changing them makes a resumed epoch lose and repeat samples.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace headrace::runtime {

// One of `count` parts of an epoch.
struct Shard {
  int64_t count = 1;
  int64_t number = 0;
  // Shuffles within the shard each epoch. Which shard owns a sample never depends on it.
  std::optional<uint64_t> key;

  bool operator==(const Shard&) const = default;
};

// The places [begin, end) of a shard's order.
struct Run {
  Shard shard;
  int64_t begin = 0;
  int64_t end = 0;
};

// The epoch that a stream starts or resumes in. It may be made of what other ranks left.
struct Opening {
  int64_t position = 0;
  int64_t epoch = 0;
  int64_t length = 0;  // past the runs, their last sample repeats
  std::vector<Run> runs;
};

// Each may be empty.
struct Tables {
  std::span<const int64_t> chosen;  // the epoch's samples, where it does not hold each once
  std::span<const double> totals;   // the running sum of the samples' weights
  std::span<const float> lengths;
};

struct Rules {
  int64_t size = 1;  // of an epoch, over all shards; at least their number
  Shard shard;       // in epoch 0
  bool stick_to_shard = false;
  int64_t padded_length = 0;         // of every epoch, or 0 for no padding
  bool shuffle_after_epoch = false;  // deals all samples to the shards anew each epoch
  std::optional<uint64_t> dealing_seed;
  int64_t window = 0;  // this many samples in a row are sorted by length
};

class Order {
 public:
  // Throws std::invalid_argument.
  Order(const Rules& rules, Opening opening);

  int64_t epoch_at(int64_t position) const { return place_at(position).epoch; }
  int64_t index_at(int64_t position, const Tables& tables);

 private:
  struct Place {
    int64_t epoch = -1;
    Shard shard;
    int64_t offset = 0;

    bool operator==(const Place&) const = default;
  };

  struct Window {
    Place first;
    std::vector<int64_t> indices;
  };

  int64_t begin(int64_t count, int64_t number) const { return number * rules_.size / count; }
  int64_t length(const Shard& shard) const;
  Place place_at(int64_t position) const;
  Place walk(int64_t first_epoch, int64_t steps) const;
  int64_t unsorted(const Place& place, const Tables& tables) const;
  Window sorted(const Place& first, const Tables& tables) const;

  Rules rules_;
  Opening opening_;
  std::vector<int64_t> run_ends_;
  uint64_t dealing_key_;
  Window window_, previous_;  // batches in flight come back to the one before
};

}  // namespace headrace::runtime
