// Users' compiled operators, which follow the public C header.
#include <algorithm>
#include <cstring>

#include "bindings/casts.h"
#include "core/call.h"
#include "headrace/operator.h"
#include "runtime/random.h"

namespace headrace::bindings {
namespace {

using runtime::Column;

static_assert(HEADRACE_MAX_NDIM == kMaxRank && HEADRACE_BOOL == static_cast<int>(DType::boolean));
static_assert(sizeof(headrace_tensor) == 96, "the Numba plugin reads it as 12 words");
constexpr size_t kLayoutBytes = sizeof(headrace_tensor::layout);

template <class T>
T from_address(uintptr_t address) {
  return reinterpret_cast<T>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Python takes it whatever bytes the library wrote.
std::string printable(const char* text, size_t most) {
  std::string kept(text, strnlen(text, most));
  std::ranges::replace_if(kept, [](char c) { return (c < ' ' && c != '\n') || c > '~'; }, '?');
  return kept;
}

// Empty on success.
std::string invoke(headrace_function function, headrace_call& call) {
  try {
    const int status = function(&call);
    if (status == 0) return {};
    if (call.message[0] == 0) return "it failed with status " + std::to_string(status) + ".";
    return printable(call.message, sizeof(call.message));
  } catch (const std::exception& error) {
    return "it threw an exception: " + printable(error.what(), sizeof(call.message));
  } catch (...) {
    return "it threw an exception.";
  }
}

// The last input is a table with the layouts of the others, and then of the outputs.
Status run_sample(headrace_function run, const Call& call) {
  const size_t inputs = call.in.size() - 1, count = inputs + call.out.size();
  require(!call.in.empty() && static_cast<size_t>(call.in.back().count()) == count * kLayoutBytes,
          "a plugin's layouts");
  auto* const tensors = call.arena.allocate<headrace_tensor>(count);
  for (size_t i = 0; i < count; ++i) {
    const Tensor& own = i < inputs ? call.in[i] : call.out[i - inputs];
    tensors[i] = {own.data, {}, own.rank, static_cast<int32_t>(own.dtype), {}};
    std::copy_n(own.shape.begin(), own.rank, tensors[i].shape);
    std::memcpy(tensors[i].layout, call.in.back().data + i * kLayoutBytes, kLayoutBytes);
  }
  const uint64_t seed = call.key ? runtime::derive(call.key, call.position) : 0;
  headrace_call theirs{tensors, tensors + inputs, call.numbers.data(), seed, {}};
  std::string failure = invoke(run, theirs);
  return {failure.empty() ? Fault::none : Fault::invalid, std::move(failure)};
}

// What is wrong with an output that a shape function described, or nothing.
std::string check(headrace_tensor& out, const headrace_tensor* first) {
  if (out.dtype < 0 || out.dtype > HEADRACE_BOOL) return "an unknown type";
  if (out.ndim < 0 || out.ndim > kMaxRank) return std::to_string(out.ndim) + " axes";
  double volume = 1;
  for (const int64_t extent : std::span(out.shape, out.ndim)) {
    if (extent < 0) return "an extent of " + std::to_string(extent);
    volume *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (volume > 0x1p40) return "more than 2^40 elements";
  if (std::cmp_not_equal(strnlen(out.layout, kLayoutBytes), out.ndim)) out.layout[0] = 0;
  const bool alike = first == nullptr || (out.dtype == first->dtype && out.ndim == first->ndim &&
                                          std::strcmp(out.layout, first->layout) == 0);
  return alike ? "" : "another type, rank or layout than for an earlier sample of the batch";
}

using Described = std::tuple<int, std::string, std::vector<Column>>;  // type, layout and shape

// Each failed row's message, and each output's type, layout, rank and extents by row.
nb::tuple plan_shapes(uintptr_t function, const std::vector<Described>& inputs, size_t outputs,
                      const std::vector<Column>& arguments, uint64_t key, const Column& positions,
                      int64_t rows) {
  require(!inputs.empty(), "a plugin's inputs");
  std::vector<headrace_tensor> in(inputs.size()), out(outputs), first;
  std::vector<double> numbers(arguments.size());
  std::vector<std::vector<int64_t>> extents(outputs);
  nb::dict failures;
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto& [dtype, layout, shape] = inputs[i];
      require(shape.size() <= kMaxRank, "a plugin's input");
      in[i] = {nullptr, {}, static_cast<int32_t>(shape.size()), dtype, {}};
      for (size_t axis = 0; axis < shape.size(); ++axis) in[i].shape[axis] = shape[axis].whole(row);
      layout.copy(in[i].layout, kLayoutBytes - 1);
    }
    std::ranges::fill(out, in[0]);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = arguments[i][row];
    const uint64_t seed = key ? runtime::derive(key, positions.whole(row)) : 0;
    headrace_call call{in.data(), out.data(), numbers.data(), seed, {}};
    std::string failure = invoke(from_address<headrace_function>(function), call);
    for (size_t i = 0; i < outputs && failure.empty(); ++i) {
      const std::string wrong = check(out[i], first.empty() ? nullptr : &first[i]);
      if (wrong.empty()) {
        extents[i].insert(extents[i].end(), out[i].shape, out[i].shape + out[i].ndim);
      } else {
        failure = "its shape function gave output " + std::to_string(i) + " " + wrong + ".";
      }
    }
    if (!failure.empty()) failures[nb::int_(row)] = failure;
    if (failure.empty() && first.empty()) first = out;
  }
  nb::list results;
  for (size_t i = 0; i < first.size(); ++i) {
    results.append(nb::make_tuple(first[i].dtype, printable(first[i].layout, kLayoutBytes),
                                  first[i].ndim, to_array(std::move(extents[i]))));
  }
  return nb::make_tuple(failures, results);
}

nb::bytes text(const char* chars) { return nb::bytes(chars == nullptr ? "" : chars); }

nb::list read_plugin(uintptr_t address) {
  const auto& plugin = *from_address<const headrace_plugin_info*>(address);
  require(plugin.abi_version == HEADRACE_ABI_VERSION, "a plugin's version");
  nb::list operators;
  for (int32_t number = 0; plugin.operators && number < plugin.num_operators; ++number) {
    const headrace_operator& op = plugin.operators[number];
    nb::list arguments;
    for (int32_t i = 0; op.arguments && i < op.num_arguments; ++i) {
      const headrace_argument& one = op.arguments[i];
      arguments.append(
          nb::make_tuple(text(one.name), one.dtype, one.required != 0, one.default_value));
    }
    operators.append(nb::make_tuple(
        text(op.name), text(op.doc), op.num_inputs, op.num_outputs, arguments, op.random != 0,
        reinterpret_cast<uintptr_t>(op.shape), reinterpret_cast<uintptr_t>(op.run)));
  }
  return operators;
}

}  // namespace

void bind_plugins(nb::module_& module) {
  module.attr("PLUGIN_VERSION") = HEADRACE_ABI_VERSION;
  module.def("read_plugin", &read_plugin);
  module.def("plan_plugin_shapes", &plan_shapes);
  module.def("add_plugin_kernel", [](const std::string& name, uintptr_t address) {
    const auto run = from_address<headrace_function>(address);
    return add_kernel(name, [run](const Call& call) { return run_sample(run, call); });
  });
}

}  // namespace headrace::bindings
