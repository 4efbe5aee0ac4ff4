// Expressions on a whole batch of small samples, computed while planning.
#include "primitives/expression.h"

#include "bindings/casts.h"
#include "core/call.h"

namespace headrace::bindings {
namespace {

// The batch's axis comes first, so a sample's missing axes are inserted after it.
Tensor tensor_of(nb::handle array, double type, int rank) {
  const Borrowed memory(array);
  if (rank < 0) rank = memory->ndim;
  require(rank <= kMaxRank && memory->ndim <= rank, "an array's rank");
  require(type >= 0 && type <= static_cast<int>(DType::boolean), "an array's type");
  Tensor tensor{memory.bytes().data(), static_cast<DType>(type), rank};
  require(memory->itemsize == size_of(tensor.dtype), "an array's type");
  tensor.shape.fill(1);
  for (int axis = 0; axis < memory->ndim; ++axis) {
    tensor.shape[axis == 0 ? 0 : rank - memory->ndim + axis] = memory->shape[axis];
  }
  return tensor;
}

// `code` holds doubles: the inputs' types, and then the steps.
void evaluate(const nb::bytes& code, const nb::list& inputs, nb::handle out) {
  thread_local Arena arena;
  arena.reset();
  const std::span numbers(arena.allocate<double>(code.size() / 8), code.size() / 8);
  require(numbers.size() >= inputs.size() + primitives::kStepLength, "an expression's steps");
  std::memcpy(numbers.data(), code.data(), numbers.size_bytes());
  const Tensor result = tensor_of(out, numbers.last(primitives::kStepLength)[1], -1);
  const std::span in(arena.allocate<Tensor>(inputs.size()), inputs.size());
  for (size_t i = 0; i < in.size(); ++i) in[i] = tensor_of(inputs[i], numbers[i], result.rank);
  primitives::evaluate(numbers.subspan(in.size()), in, result, arena);
}

}  // namespace

void bind_expression(nb::module_& module) { module.def("evaluate", evaluate); }

}  // namespace headrace::bindings
