#include "runtime/order.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "runtime/random.h"

namespace headrace::runtime {
namespace {

// The same for every pipeline, so that ranks agree whatever their seeds.
constexpr uint64_t kDealingKey = 0x6865616472616365;

void check(bool condition) {
  if (!condition) throw std::invalid_argument("the order's numbers do not fit together");
}

// An epoch takes `count` evenly spaced points along the weights, and this is one of them. So a
// sample comes as often as its weight says, rounded up or down, which independent draws would not.
int64_t weighted(std::span<const double> totals, double point, int64_t count) {
  const double sum = totals.back();
  auto found = std::ranges::upper_bound(totals, point / static_cast<double>(count) * sum);
  if (found == totals.end()) found = std::ranges::lower_bound(totals, sum);  // by rounding
  return found - totals.begin();
}

}  // namespace

Order::Order(const Rules& rules, Opening opening)
    : rules_(rules),
      opening_(std::move(opening)),
      dealing_key_(rules.dealing_seed ? derive(kDealingKey, *rules.dealing_seed) : kDealingKey) {
  const auto fits = [&](const Shard& shard) {
    return 0 <= shard.number && shard.number < shard.count && shard.count <= rules.size;
  };
  check(fits(rules.shard) && opening_.epoch >= 0 && opening_.length >= 0);
  check(opening_.length == 0 || !opening_.runs.empty());
  int64_t total = 0;
  for (const Run& run : opening_.runs) {
    check(fits(run.shard) && 0 <= run.begin && run.begin < run.end && run.end <= length(run.shard));
    run_ends_.push_back(total += run.end - run.begin);
  }
}

int64_t Order::length(const Shard& shard) const {
  return begin(shard.count, shard.number + 1) - begin(shard.count, shard.number);
}

Order::Place Order::place_at(int64_t position) const {
  check(position >= 0);
  if (position < opening_.position) return walk(0, position);  // only substitutes look back
  const int64_t steps = position - opening_.position;
  if (steps >= opening_.length) return walk(opening_.epoch + 1, steps - opening_.length);
  const int64_t offset = std::min(steps, run_ends_.back() - 1);
  const auto end = std::ranges::upper_bound(run_ends_, offset);
  const Run& run = opening_.runs[end - run_ends_.begin()];
  return {opening_.epoch, run.shard, run.end - (*end - offset)};
}

Order::Place Order::walk(int64_t first_epoch, int64_t steps) const {
  Shard shard = rules_.shard;
  const int64_t size = rules_.size;
  const int64_t shards = shard.count;
  int64_t epoch = first_epoch;
  int64_t offset = 0;
  if (rules_.padded_length > 0 || rules_.stick_to_shard) {
    const int64_t each = rules_.padded_length > 0 ? rules_.padded_length : length(shard);
    epoch += steps / each;
    offset = steps % each;
  } else {
    // Moving on a shard each epoch walks round the whole data set.
    const int64_t first = (shard.number + first_epoch) % shards;
    const int64_t place = (begin(shards, first) + steps % size) % size;
    const int64_t owner = ((place + 1) * shards - 1) / size;
    epoch += steps / size * shards + (owner - first + shards) % shards;
    offset = place - begin(shards, owner);
  }
  if (!rules_.stick_to_shard) shard.number = (shard.number + epoch % shards) % shards;
  return {epoch, shard, std::min(offset, length(shard) - 1)};
}

int64_t Order::unsorted(const Place& place, const Tables& tables) const {
  const auto& [epoch, shard, offset] = place;
  uint64_t index = offset;
  if (shard.key) {
    index = permute(derive(derive(*shard.key, epoch), shard.number), length(shard), index);
  }
  index += begin(shard.count, shard.number);
  const uint64_t dealing = derive(dealing_key_, rules_.shuffle_after_epoch ? epoch : 0);
  // Without this, a shuffled shard of a list that is sorted by class would hold a few classes.
  if (rules_.shuffle_after_epoch || (shard.key && shard.count > 1)) {
    index = permute(dealing, rules_.size, index);
  }
  if (!tables.totals.empty()) {
    const double point = static_cast<double>(index) + Draws(dealing, 0).uniform();
    return weighted(tables.totals, point, rules_.size);
  }
  if (tables.chosen.empty()) return static_cast<int64_t>(index);
  check(index < tables.chosen.size());
  return tables.chosen[index];
}

// Windows rise and fall in turn, so that neighbours are alike wherever a batch begins and ends.
Order::Window Order::sorted(const Place& first, const Tables& tables) const {
  const int64_t count = std::min(rules_.window, length(first.shard) - first.offset);
  const int64_t windows = (length(first.shard) + rules_.window - 1) / rules_.window;
  const bool falls = (first.epoch % 2 * windows + first.offset / rules_.window) % 2 == 0;
  std::vector<std::pair<float, int64_t>> samples;
  samples.reserve(count);
  for (Place place = first; std::ssize(samples) < count; ++place.offset) {
    const int64_t index = unsorted(place, tables);
    check(0 <= index && index < std::ssize(tables.lengths));
    samples.emplace_back(falls ? -tables.lengths[index] : tables.lengths[index], index);
  }
  std::ranges::stable_sort(samples, {}, &std::pair<float, int64_t>::first);
  Window window{first, {}};
  window.indices.reserve(count);
  for (const auto& sample : samples) window.indices.push_back(sample.second);
  return window;
}

int64_t Order::index_at(int64_t position, const Tables& tables) {
  Place place = place_at(position);
  if (rules_.window <= 0) return unsorted(place, tables);
  const int64_t within = place.offset % rules_.window;
  place.offset -= within;
  if (place != window_.first) std::swap(window_, previous_);
  if (place != window_.first) window_ = sorted(place, tables);
  return window_.indices[within];
}

}  // namespace headrace::runtime
