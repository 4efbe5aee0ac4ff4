#include "cuda/staging.h"

#include <algorithm>
#include <charconv>

namespace headrace::cuda {
namespace {

constexpr size_t kAlignment = 128;  // a line of the GPU's cache
// For one sample, whose kernel then loops. The total of a launch must fit 31 bits.
constexpr int64_t kMostBlocks = 4096, kMostInLaunch = int64_t{1} << 26;

class Range {
 public:
  Range(const Gpu& gpu, const char* name) : pop_(name && gpu.push_range ? gpu.pop_range : nullptr) {
    if (pop_ != nullptr) gpu.push_range(name);
  }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() {
    if (pop_ != nullptr) pop_();
  }

 private:
  int (*pop_)();
};

}  // namespace

Staged<uint8_t> Staging::carve(Chunks& chunks, size_t bytes) {
  const bool exact = gpu_.memory.exact();
  const size_t size = exact ? bytes : (bytes + kAlignment - 1) / kAlignment * kAlignment;
  const std::lock_guard lock(mutex_);
  if (!error_.empty()) throw Error(error_);
  auto& all = chunks.all;
  auto chunk = all.empty() ? all.end() : all.end() - 1;
  if (exact || all.empty() || chunk->size - chunk->used < size) {
    // A large piece gets a chunk to itself, and the one that is being filled stays the last.
    const bool own = exact || size > chunks.usual / 4;
    Chunk made{{}, {}, own ? size : chunks.usual, 0};
    try {
      made.device = gpu_.memory.acquire(made.size);
      if (chunks.pinned) made.host = gpu_.pinned.acquire(made.size);
    } catch (const Error& error) {
      error_ = error.what();
      throw;
    }
    chunk = all.insert(own ? chunk : all.end(), std::move(made));
  }
  const size_t offset = std::exchange(chunk->used, chunk->used + size);
  return {chunks.pinned ? chunk->host->data() + offset : nullptr, chunk->device->data() + offset};
}

void Staging::add(At at, Function kernel, const void* descriptor, int64_t threads, int pass) {
  if (threads <= 0) return;
  const int64_t most = std::clamp<int64_t>(kMostInLaunch / std::ssize(entries_), 1, kMostBlocks);
  const auto blocks = static_cast<uint32_t>(std::min((threads - 1) / hr::kThreads + 1, most));
  entries_[at.row].push_back(
      {at.step, at.turn, pass, kernel, {descriptor, 0, blocks, static_cast<uint32_t>(at.row)}});
}

void Staging::seal() {
  std::vector<Entry> all;
  for (const auto& row : entries_) all.insert(all.end(), row.begin(), row.end());
  std::ranges::stable_sort(all, {}, &Entry::key);
  outcomes_ = outgoing<hr::Outcome>(entries_.size());
  std::fill_n(outcomes_.host, entries_.size(), hr::Outcome{});
  const Staged<hr::Work> work = outgoing<hr::Work>(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || all[i].key() != all[i - 1].key()) {
      const auto ordinal = static_cast<int32_t>(launches_.size() + 1);
      const hr::Launch parameters{work.device + i, outcomes_.device, 0, ordinal, all[i].pass};
      launches_.push_back({all[i].step, all[i].kernel, 0, parameters});
    }
    Sealed& launch = launches_.back();
    work.host[i] = all[i].work;
    work.host[i].first_block = std::exchange(launch.blocks, launch.blocks + all[i].work.blocks);
    ++launch.parameters.count;
  }
}

void Staging::enqueue(Stream stream, std::span<const std::string> names) const {
  const Driver& driver = gpu_.context.driver;
  const auto copy = [&](void* to, const void* from, size_t size) {
    if (size > 0) driver.check(driver.copy(to, from, size, stream), "copying");
  };
  {
    const Range range(gpu_, names.empty() ? nullptr : "upload");
    for (const Chunk& one : outgoing_.all) copy(one.device->data(), one.host->data(), one.used);
  }
  for (Sealed launch : launches_) {
    const Range range(gpu_, names.empty() ? nullptr : names[launch.step].c_str());
    void* parameters = &launch.parameters;
    driver.check(driver.launch(launch.kernel, launch.blocks, 1, 1, hr::kThreads, 1, 1, 0, stream,
                               &parameters, nullptr),
                 "launching a kernel");
  }
  const Range range(gpu_, names.empty() ? nullptr : "download");
  for (const Chunk& one : returning_.all) copy(one.host->data(), one.device->data(), one.used);
  copy(outcomes_.host, outcomes_.device, entries_.size() * sizeof(hr::Outcome));
}

std::vector<runtime::Failure> Staging::failures() const {
  std::vector<runtime::Failure> found;
  for (size_t row = 0; row < entries_.size(); ++row) {
    const hr::Outcome& outcome = outcomes_.host[row];
    if (outcome.launch == 0) continue;
    std::string detail = std::to_string(outcome.fault);
    for (const double number : outcome.numbers) {
      std::array<char, 32> text{};
      detail.append(" ").append(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
    }
    found.push_back({row, launches_.at(outcome.launch - 1).step, {Fault::reported, detail}});
  }
  return found;
}

void Staging::release() {
  for (Chunks* chunks : {&scratch_, &outgoing_, &returning_}) chunks->all.clear();
}

}  // namespace headrace::cuda
