// Masks are mostly long runs of one label, so runs are joined and not elements.
#include "primitives/objects.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "primitives/elements.h"

namespace headrace::primitives {
namespace {

struct Run {
  int64_t label;
  int64_t parent;  // an earlier run of the same object, or itself
  int32_t begin, end;
};

// The first of `size` bytes that differs from the one `step` before it, or `size`.
int64_t first_change(const uint8_t* bytes, int64_t size, int64_t step) {
  static_assert(std::endian::native == std::endian::little);
  const auto change_at = [&](int64_t at) {
    uint64_t here = 0, before = 0;
    std::memcpy(&here, bytes + at, 8);
    std::memcpy(&before, bytes + at - step, 8);
    return here ^ before;
  };
  int64_t at = 0;
  while (at + 32 <= size &&
         (change_at(at) | change_at(at + 8) | change_at(at + 16) | change_at(at + 24)) == 0) {
    at += 32;
  }
  for (; at + 8 <= size; at += 8) {
    if (const uint64_t change = change_at(at)) return at + std::countr_zero(change) / 8;
  }
  while (at < size && bytes[at] == bytes[at - step]) ++at;
  return at;
}

class Runs {
 public:
  Runs(const Tensor& mask, const std::function<bool(int64_t)>& wanted) : mask_(mask) {
    const int64_t width = mask.shape[mask.rank - 1], rows = mask.count() / width;
    starts_.reserve(rows + 1);
    starts_.push_back(0);
    with_type<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t>(
        mask.dtype == DType::boolean ? DType::u8 : mask.dtype, [&]<class T>(T) {
          for (int64_t row = 0; row < rows; ++row) scan(mask.as<T>() + row * width, width, wanted);
        });
  }

  void join() {
    for_rows([&](int64_t row, const Index& index) {
      int64_t step = 1;
      for (int axis = mask_.rank - 2; axis >= 0; step *= mask_.shape[axis--]) {
        if (index[axis] > 0) join_rows(row - step, row);
      }
    });
  }

  std::vector<Object> measure() {
    std::vector<Object> objects;
    const int last = mask_.rank - 1;
    for_rows([&](int64_t row, Index index) {
      for (int64_t i = starts_[row]; i < starts_[row + 1]; ++i) {
        // From here on `parent` is the run's object, as it is already for all earlier runs.
        Run& run = runs_[i];
        index[last] = run.begin;
        if (run.parent == i) {
          run.parent = std::ssize(objects);
          objects.push_back({run.label, index, {}});
        } else {
          run.parent = runs_[run.parent].parent;
        }
        Object& object = objects[run.parent];
        for (int axis = 0; axis <= last; ++axis) {
          object.begin[axis] = std::min(object.begin[axis], index[axis]);
          object.end[axis] = std::max(object.end[axis], axis == last ? run.end : index[axis] + 1);
        }
      }
    });
    return objects;
  }

 private:
  using Index = std::array<int32_t, kMaxRank>;

  template <class T>
  void scan(const T* row, int64_t width, const std::function<bool(int64_t)>& wanted) {
    constexpr int64_t kSize = sizeof(T);
    for (int64_t begin = 0, end = 0; begin < width; begin = end) {
      const auto* const rest = reinterpret_cast<const uint8_t*>(row + begin + 1);
      end = begin + 1 + first_change(rest, (width - begin - 1) * kSize, kSize) / kSize;
      const auto label = static_cast<int64_t>(+row[begin]);
      if (!wanted(label)) continue;
      runs_.push_back(
          {label, std::ssize(runs_), static_cast<int32_t>(begin), static_cast<int32_t>(end)});
    }
    starts_.push_back(std::ssize(runs_));
  }

  // Calls `visit(row, index)` for each row that has runs.
  template <class Visit>
  void for_rows(const Visit& visit) const {
    Index index{};
    for (int64_t row = 0; row + 1 < std::ssize(starts_); ++row) {
      if (starts_[row] < starts_[row + 1]) visit(row, index);
      for (int axis = mask_.rank - 2; axis >= 0 && ++index[axis] == mask_.shape[axis]; --axis) {
        index[axis] = 0;
      }
    }
  }

  int64_t root_of(int64_t run) {
    while (runs_[run].parent != run) run = runs_[run].parent = runs_[runs_[run].parent].parent;
    return run;
  }

  void join_rows(int64_t first, int64_t second) {
    int64_t i = starts_[first], j = starts_[second];
    while (i < starts_[first + 1] && j < starts_[second + 1]) {
      const Run &a = runs_[i], &b = runs_[j];
      if (a.label == b.label && a.begin < b.end && b.begin < a.end) {
        const int64_t one = root_of(i), other = root_of(j);
        runs_[std::max(one, other)].parent = std::min(one, other);
      }
      ++(a.end < b.end ? i : j);
    }
  }

  const Tensor& mask_;
  std::vector<Run> runs_;
  std::vector<int64_t> starts_;  // each row's first run
};

}  // namespace

std::vector<Object> find_objects(const Tensor& mask, const std::function<bool(int64_t)>& wanted) {
  require(mask.rank > 0 && std::ranges::max(mask.shape) <= INT32_MAX, "the mask's shape");
  if (mask.count() == 0) return {};
  Runs runs(mask, wanted);
  runs.join();
  return runs.measure();
}

}  // namespace headrace::primitives
