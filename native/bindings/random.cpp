// Draws that are too few to be worth a job.
#include "runtime/random.h"
#include "bindings/casts.h"
#include "core/call.h"

namespace headrace::bindings {
namespace {

using Columns = std::vector<runtime::Column>;
using Input = std::pair<nb::object, int>;  // an array and its type

DType type_of(int code) {
  require(code >= 0 && code <= static_cast<int>(DType::boolean), "an element type");
  return static_cast<DType>(code);
}

// The random kernel's bytes for `count` values in each sample, or None if some sample fails. Along
// its first axis, an input has all samples or the one that they share.
nb::object draw(uint64_t key, const Numbers& positions, int dtype, int64_t count,
                const Columns& columns, const std::vector<Input>& inputs) {
  static const Kernel& kernel = *find_kernel("random");
  static auto& arena = *new Arena;  // only the GIL's holder uses it
  arena.reset();

  std::vector<Tensor> in;
  std::vector<int64_t> steps;
  for (const auto& [array, type] : inputs) {
    const Borrowed memory(array);
    Tensor sample{memory.bytes().data(), type_of(type), memory->ndim - 1};
    require(sample.rank >= 0 && sample.rank <= kMaxRank, "an input's rank");
    std::copy_n(memory->shape + 1, sample.rank, sample.shape.begin());
    sample.pack();
    const int64_t size = sample.bytes();
    const bool shared = memory->shape[0] == 1;
    require(memory->len == size * (shared ? 1 : std::ssize(positions)), "an input's size");
    in.push_back(sample);
    steps.push_back(shared ? 0 : size);
  }

  require(count >= 0, "the number of values");
  Tensor out{nullptr, type_of(dtype), 1, {count}};
  out.pack();
  const size_t size = count * size_of(out.dtype);
  std::vector<uint8_t> bytes(size * positions.size());
  std::vector<double> numbers(columns.size());
  for (size_t row = 0; row < positions.size() && count > 0; ++row) {
    const Arena::Scope scope(arena);
    for (size_t i = 0; i < columns.size(); ++i) numbers[i] = columns[i][row];
    out.data = bytes.data() + row * size;
    if (!kernel({in, {&out, 1}, numbers, key, positions(row), arena}).ok()) return nb::none();
    for (size_t i = 0; i < in.size(); ++i) in[i].data += steps[i];
  }
  return to_array(std::move(bytes));
}

// All samples' starts end to end, and for each 0, or 1 + an axis that has none.
nb::tuple starts_around(uint64_t key, const Numbers& positions, const Columns& sizes,
                        const Columns& begins, const Columns& ends, const Columns& extents) {
  std::vector<int64_t> starts, faults(positions.size());
  for (size_t row = 0; row < positions.size(); ++row) {
    runtime::Draws draws(key, positions(row));
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const auto extent = extents.empty() ? std::nullopt : std::optional(extents.at(axis)[row]);
      const auto start = runtime::start_around(draws, sizes[axis][row], begins.at(axis)[row],
                                               ends.at(axis)[row], extent);
      if (!start) faults[row] = static_cast<int64_t>(axis) + 1;
      starts.push_back(start.value_or(0));
    }
  }
  return nb::make_tuple(to_array(std::move(starts)), to_array(std::move(faults)));
}

}  // namespace

void bind_random(nb::module_& module) {
  module.def("draw", draw);
  module.def("starts_around", starts_around);
}

}  // namespace headrace::bindings
