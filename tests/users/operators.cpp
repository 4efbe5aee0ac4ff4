// A plugin that uses all of the header, from C++.
#include <headrace/operator.h>

#include <cstring>
#include <stdexcept>

namespace {

// Gives a vector of `count` times the sum of the inputs' first elements, and the sample's seed.
int repeat_shape(headrace_call* call) {
  call->outputs[0] = {nullptr, {static_cast<int64_t>(call->arguments[0])}, 1, HEADRACE_INT32, "R"};
  call->outputs[1].ndim = 0;
  call->outputs[1].dtype = call->arguments[0] == 99 ? HEADRACE_INT64 : HEADRACE_UINT64;
  return 0;
}

int repeat(headrace_call* call) {
  const auto first = [&](int input) { return *static_cast<int32_t*>(call->inputs[input].data); };
  const int32_t sum = (first(0) + first(1)) * (call->arguments[1] != 0 ? -1 : 1);
  if (sum == 13) {
    std::strcpy(call->message, "unlucky \xff");
    return 1;
  }
  if (sum == 14) throw std::runtime_error("thrown");
  if (sum == 15) return 7;
  for (int64_t i = 0; i < headrace_count(call->outputs); ++i) {
    static_cast<int32_t*>(call->outputs[0].data)[i] = sum;
  }
  *static_cast<uint64_t*>(call->outputs[1].data) = call->seed;
  return 0;
}

int fill_with_layout(headrace_call* call) {
  std::memset(call->outputs[0].data, call->inputs[0].layout[0], headrace_count(call->outputs));
  return 0;
}

const headrace_argument kArguments[] = {{"count", HEADRACE_INT64, 1, 0},
                                        {"negate", HEADRACE_BOOL, 0, 0}};

const headrace_operator kOperators[] = {
    {"repeat_sum", "Repeats.", 2, 2, kArguments, 2, 1, repeat_shape, repeat},
    {SECOND_NAME, nullptr, 1, 1, nullptr, 0, 0, nullptr, fill_with_layout},
};

}  // namespace

HEADRACE_PLUGIN(kOperators);
