// Picks a pixel of a mask, or some of a sample's polygons.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "primitives/elements.h"
#include "runtime/random.h"

namespace headrace::primitives {
namespace {

// The index of a random one of the values that pass `test`, if any does.
template <class T, class Test>
std::optional<int64_t> pick_passing(const Tensor& mask, const Test& test, double unit,
                                    Arena& arena) {
  constexpr int64_t kBlock = 4096;
  const T* const values = mask.as<T>();
  const int64_t total = mask.count(), blocks = (total + kBlock - 1) / kBlock;
  int64_t* const before = arena.allocate<int64_t>(blocks + 1);
  before[0] = 0;
  for (int64_t block = 0; block < blocks; ++block) {
    std::conditional_t<(sizeof(T) > 2), uint32_t, uint16_t> passed = 0;  // narrow, to vectorise
    const int64_t end = std::min(total, (block + 1) * kBlock);
    for (int64_t i = block * kBlock; i < end; ++i) passed += test(values[i]);
    before[block + 1] = before[block] + passed;
  }
  if (before[blocks] == 0) return {};
  auto wanted = static_cast<int64_t>(unit * static_cast<double>(before[blocks]));
  const int64_t block = std::upper_bound(before, before + blocks, wanted) - before - 1;
  wanted -= before[block];
  for (int64_t i = block * kBlock; i < total; ++i) {
    wanted -= test(values[i]);
    if (wanted < 0) return i;
  }
  return {};
}

// Values are compared in their own type, so `level` is first brought into it.
template <class T>
std::optional<int64_t> pick_foreground(const Tensor& mask, bool equal, double level, double unit,
                                       Arena& arena) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    // Either all values pass or none, and then any pixel will do.
    if (!(level >= static_cast<double>(Limits::min()) &&
          level <= static_cast<double>(Limits::max())))
      return {};
    level = std::floor(level);
  }
  const T own = saturate<T>(level);
  if (equal) return pick_passing<T>(mask, [own](T value) { return value == own; }, unit, arena);
  return pick_passing<T>(mask, [own](T value) { return value > own; }, unit, arena);
}

// In: a mask. Out: int64 coordinates. Numbers: whether to prefer the foreground, whether that
// equals the level or exceeds it, and the level.
Status pick_pixel(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "pick_pixel's operands");
  const Tensor &mask = call.in[0], &out = call.out[0];
  require(mask.count() > 0 && out.dtype == DType::i64 && out.count() == mask.rank,
          "pick_pixel's shapes");
  const double unit = runtime::Draws(call.key, call.position).uniform();
  std::optional<int64_t> found;
  if (call.number(0) != 0) {
    with_type<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t, float,
              double>(mask.dtype == DType::boolean ? DType::u8 : mask.dtype, [&]<class T>(T) {
      found = pick_foreground<T>(mask, call.number(1) != 0, call.number(2), unit, call.arena);
    });
  }
  int64_t index = found.value_or(static_cast<int64_t>(unit * static_cast<double>(mask.count())));
  for (int axis = mask.rank - 1; axis >= 0; index /= mask.shape[axis--]) {
    out.as<int64_t>()[axis] = index % mask.shape[axis];
  }
  return {};
}
HR_KERNEL(pick_pixel);

struct Polygon {
  int32_t mask, begin, end;
};

Status invalid_mask(int32_t id, const std::string& why) {
  return {Fault::invalid, "mask " + std::to_string(id) + " " + why};
}

// In: int32 ids, int32 polygons, vertices. Out: the chosen polygons and their vertices, or as one
// output the two int64 numbers of those. Numbers: whether to number the masks anew.
Status select_polygons(const Call& call) {
  require(call.in.size() == 3 && call.in[0].dtype == DType::i32 && call.in[1].dtype == DType::i32 &&
              call.in[2].rank == 2,
          "select_polygons' operands");
  const std::span ids(call.in[0].as<const int32_t>(), call.in[0].count());
  const Tensor& vertices = call.in[2];
  const bool counting = call.out.size() == 1, renumber = call.number(0) != 0;

  // Each mask's polygons side by side, in their given order.
  const Polygon* const given = call.in[1].as<Polygon>();
  const int64_t count = call.in[1].count() / 3;
  const std::span order(call.arena.allocate<int64_t>(count), count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t row) { return std::pair(given[row].mask, row); });
  const std::span taken(call.arena.allocate<bool>(count), count);
  std::ranges::fill(taken, false);

  int64_t polygons = 0, points = 0;
  for (size_t place = 0; place < ids.size(); ++place) {
    const int32_t id = ids[place];
    const auto rows =
        std::ranges::equal_range(order, id, {}, [&](int64_t row) { return given[row].mask; });
    if (rows.empty()) return invalid_mask(id, "has no polygon. Select only ids that occur.");
    if (std::exchange(taken[rows.front()], true)) {
      return invalid_mask(id, "is selected twice. List each id once.");
    }
    for (const int64_t row : rows) {
      const int64_t begin = given[row].begin, end = given[row].end, next = points + end - begin;
      if (begin < 0 || end < begin || end > vertices.shape[0] || next > INT32_MAX) {
        return invalid_mask(id, "has the vertices [" + std::to_string(begin) + ", " +
                                    std::to_string(end) + "), but there are " +
                                    std::to_string(vertices.shape[0]) +
                                    ". A polygon is (mask id, first vertex, end).");
      }
      if (!counting) {
        const int64_t size = vertices.stride[0];
        require(polygons < call.out[0].count() / 3 && next <= call.out[1].shape[0] &&
                    size == call.out[1].stride[0],
                "the number of polygons");
        call.out[0].as<Polygon>()[polygons] = {renumber ? static_cast<int32_t>(place) : id,
                                               static_cast<int32_t>(points),
                                               static_cast<int32_t>(next)};
        std::copy_n(vertices.data + begin * size, (end - begin) * size,
                    call.out[1].data + points * size);
      }
      ++polygons;
      points = next;
    }
  }
  if (counting) {
    require(call.out[0].dtype == DType::i64 && call.out[0].count() == 2, "the counts' shape");
    std::ranges::copy(std::array{polygons, points}, call.out[0].as<int64_t>());
  }
  return {};
}
HR_KERNEL(select_polygons);

}  // namespace
}  // namespace headrace::primitives
