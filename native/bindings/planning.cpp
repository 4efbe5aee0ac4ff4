// The planner's arithmetic that NumPy would do slowly, or only by letting go of the GIL.
#include <algorithm>
#include <cstring>

#include "bindings/casts.h"
#include "runtime/order.h"
#include "runtime/program.h"
#include "runtime/random.h"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using runtime::Column;
using Pair = std::pair<double, double>;

nb::object uniform(uint64_t key, const Numbers& positions, const Column& counts, uint64_t stream) {
  size_t total = 0;
  for (size_t row = 0; row < positions.size(); ++row) {
    total += std::max<int64_t>(counts.whole(row), 0);
  }
  std::vector<double> values;
  values.reserve(total);
  for (size_t row = 0; row < positions.size(); ++row) {
    runtime::Draws draws(key, positions(row), stream);
    for (int64_t i = counts.whole(row); i > 0; --i) values.push_back(draws.uniform());
  }
  return to_array(std::move(values));
}

nb::tuple random_windows(uint64_t key, const Numbers& positions, const Column& height,
                         const Column& width, Pair area, Pair aspect, int attempts) {
  const size_t rows = positions.size();
  std::vector<int64_t> tops(rows), lefts(rows), heights(rows), widths(rows);
  for (size_t row = 0; row < rows; ++row) {
    const runtime::Window window = runtime::random_window(
        runtime::Draws(key, positions(row)), height.whole(row), width.whole(row),
        {area.first, area.second}, {aspect.first, aspect.second}, attempts);
    tops[row] = window.top;
    lefts[row] = window.left;
    heights[row] = window.height;
    widths[row] = window.width;
  }
  return nb::make_tuple(to_array(std::move(tops)), to_array(std::move(lefts)),
                        to_array(std::move(heights)), to_array(std::move(widths)));
}

nb::tuple footprint(size_t rows, const runtime::MapColumns& maps, const Column& count) {
  std::vector<int64_t> starts(rows), extents(rows);
  for (size_t row = 0; row < rows; ++row) {
    const kernels::AxisMap map = maps[row];
    if (count.whole(row) == 0 || map.source_size == 0) continue;
    const kernels::Interval interval = kernels::footprint(map, count.whole(row));
    starts[row] = interval.begin;
    extents[row] = interval.end - interval.begin;
  }
  return nb::make_tuple(to_array(std::move(starts)), to_array(std::move(extents)));
}

nb::object take_rows(nb::handle table, const Numbers& indices) {
  const Borrowed memory(table);
  const int64_t rows = memory->ndim > 0 ? memory->shape[0] : 0;
  const size_t size = rows > 0 ? memory.bytes().size() / rows : 0;
  std::vector<uint8_t> taken(size * indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices(i) < 0 || indices(i) >= rows) throw nb::index_error("no such row");
    std::copy_n(memory.bytes().data() + indices(i) * size, size, taken.data() + i * size);
  }
  return to_array(std::move(taken));
}

// The positions of the samples that made each of `count` choices, or the nearest one.
nb::list partition(const Numbers& positions, const Column& choices, size_t count) {
  std::vector<std::vector<int64_t>> groups(count);
  for (size_t row = 0; row < positions.size(); ++row) {
    const double choice =
        choices[row] > 0 ? std::min(choices[row], static_cast<double>(count - 1)) : 0;
    groups.at(static_cast<size_t>(choice)).push_back(positions(row));
  }
  nb::list arrays;
  for (auto& group : groups) arrays.append(to_array(std::move(group)));
  return arrays;
}

// Where each of `some` is in `positions`. Both ascend.
std::vector<int64_t> rows_of(const Numbers& positions, const Numbers& some) {
  std::vector<int64_t> rows(some.size());
  for (size_t i = 0, row = 0; i < some.size(); ++i) {
    while (row < positions.size() && positions(row) != some(i)) ++row;
    if (row == positions.size()) throw nb::value_error("no such position");
    rows[i] = static_cast<int64_t>(row);
  }
  return rows;
}

// The inverse of `partition`: one column from those of the groups.
nb::object interleave(const Numbers& positions, const std::vector<Numbers>& groups,
                      const std::vector<Column>& columns) {
  std::vector<int64_t> values(positions.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    const std::vector<int64_t> rows = rows_of(positions, groups[group]);
    for (size_t i = 0; i < rows.size(); ++i) values[rows[i]] = columns.at(group).whole(i);
  }
  return to_array(std::move(values));
}

// The largest value, and whether all are equal.
std::pair<double, bool> survey(const Column& column, size_t rows) {
  double largest = rows > 0 ? column[0] : 0;
  bool equal = true;
  for (size_t row = 1; row < rows; ++row) {
    equal &= column[row] == column[0];
    largest = std::max(largest, column[row]);
  }
  return {largest, equal};
}

template <class T>
using Table = std::optional<nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>>;

template <class T>
std::span<const T> span_of(const Table<T>& table) {
  return table ? std::span<const T>(table->data(), table->size()) : std::span<const T>();
}

void bind_order(nb::module_& module) {
  using runtime::Order;
  using Key = std::optional<uint64_t>;
  nb::class_<runtime::Shard>(module, "Shard")
      .def(nb::init<int64_t, int64_t, Key>(), "count"_a, "number"_a, "key"_a.none());
  nb::class_<runtime::Run>(module, "Run").def(nb::init<runtime::Shard, int64_t, int64_t>());
  nb::class_<runtime::Opening>(module, "Opening")
      .def(nb::init<int64_t, int64_t, int64_t, std::vector<runtime::Run>>(), "position"_a,
           "epoch"_a, "length"_a, "runs"_a);
  nb::class_<runtime::Rules>(module, "Rules")
      .def(nb::init<int64_t, runtime::Shard, bool, int64_t, bool, Key, int64_t>(), "size"_a,
           "shard"_a, "stick_to_shard"_a, "padded_length"_a, "shuffle_after_epoch"_a,
           "dealing_seed"_a.none(), "window"_a);
  nb::class_<Order>(module, "Order")
      .def(nb::init<runtime::Rules, runtime::Opening>())
      .def("epochs",
           [](const Order& self, const Numbers& positions) {
             std::vector<int64_t> epochs(positions.size());
             for (size_t row = 0; row < epochs.size(); ++row) {
               epochs[row] = self.epoch_at(positions(row));
             }
             return to_array(std::move(epochs));
           })
      .def(
          "indices",
          [](Order& self, const Numbers& positions, const Table<int64_t>& chosen,
             const Table<double>& totals, const Table<float>& lengths) {
            const runtime::Tables tables{span_of(chosen), span_of(totals), span_of(lengths)};
            std::vector<int64_t> indices(positions.size());
            for (size_t row = 0; row < indices.size(); ++row) {
              indices[row] = self.index_at(positions(row), tables);
            }
            return to_array(std::move(indices));
          },
          "positions"_a, "chosen"_a.none(), "totals"_a.none(), "lengths"_a.none());
}

}  // namespace

void bind_planning(nb::module_& module) {
  module.def("derive_key", runtime::derive);
  module.def("uniform", uniform, "key"_a, "positions"_a, "counts"_a, "stream"_a = 0);
  module.def("random_windows", random_windows, "key"_a, "positions"_a, "height"_a, "width"_a,
             "area"_a, "aspect"_a, "attempts"_a);
  module.def("footprint", footprint);
  module.def("take_rows", take_rows);
  module.def("partition", partition);
  module.def("rows_of", [](const Numbers& positions, const Numbers& some) {
    return to_array(rows_of(positions, some));
  });
  module.def("interleave", interleave);
  module.def("survey", survey);
  module.def("count_from", [](int64_t first, size_t count) {
    std::vector<int64_t> numbers(count);
    for (int64_t& number : numbers) number = first++;
    return to_array(std::move(numbers));
  });
  bind_order(module);
}

}  // namespace headrace::bindings
