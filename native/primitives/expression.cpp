// Runs an expression block by block, so that all but its inputs and its result stay in cache.
#include "primitives/expression.h"

#include <memory>

#include "kernels/kernels.h"
#include "kernels/loops.h"
#include "primitives/broadcast.h"
#include "primitives/elements.h"
#include "primitives/lookup.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kBlock = 24 * kChunk;  // a multiple of the usual numbers of channels

// An input, or the result of a step.
struct Value {
  DType type = DType::u8;
  // Elements repeat after this many, a divisor of kBlock: every block is the same, so that it is
  // computed once. 0 for a value that varies.
  int64_t period = 0;
  Operand block;
  uint8_t* buffer = nullptr;
  size_t last_use = 0;

  Broadcast input;
  int64_t cycle = 0;  // any other short period: `buffer` then has copies, for a block at each phase

  Op op = Op::copy;
  Loop loop = nullptr;  // null for a cast that the kernels do
  bool slow = false;
  int arity = 0;
  std::array<size_t, 3> operands{};
};

// Fills a value's buffer with `count` elements, from the `known` ones at `from`.
void repeat(const uint8_t* from, int64_t known, int64_t count, const Value& value) {
  const int64_t size = size_of(value.type);
  std::memmove(value.buffer, from, known * size);
  for (int64_t done = known; done < count; done *= 2) {
    std::memcpy(value.buffer + done * size, value.buffer, std::min(done, count - done) * size);
  }
}

void cast(DType from, const uint8_t* in, DType to, uint8_t* out, int64_t count) {
  const auto& floats = HR_DISPATCH(kCastLoops).floats;
  const auto aligned = [](const uint8_t* data) {
    return reinterpret_cast<uintptr_t>(data) % 4 == 0;
  };
  if (to == DType::f32 && aligned(out)) {
    floats.widen(from, in, reinterpret_cast<float*>(out), count);
  } else if (from == DType::f32 && aligned(in)) {
    floats.narrow(to, reinterpret_cast<const float*>(in), out, count);
  } else {
    kernels::convert(vector_of(const_cast<uint8_t*>(in), from, count), vector_of(out, to, count),
                     {});
  }
}

class Interpreter {
 public:
  Interpreter(std::span<const double> steps, std::span<const Tensor> in, const Tensor& out,
              Arena& arena)
      : arena_(arena), out_(out), inputs_(in.size()) {
    require(!steps.empty() && steps.size() % kStepLength == 0, "an expression's steps");
    const size_t count = inputs_ + steps.size() / kStepLength;
    values_ = {arena.allocate<Value>(count), count};
    std::uninitialized_default_construct(values_.begin(), values_.end());
    for (size_t i = 0; i < inputs_; ++i) {
      Value& value = values_[i];
      value.type = in[i].dtype;
      value.input = Broadcast(in[i], out);
      const int64_t period = value.input.period();
      value.period = value.input.is_whole() || kBlock % period != 0 ? 0 : period;
      if (value.period == 0 && !value.input.is_whole() && period < kBlock) value.cycle = period;
    }
    for (size_t i = inputs_; i < count; ++i) add_step(i, &steps[(i - inputs_) * kStepLength]);
    require(values_.back().type == out.dtype, "an expression's type");
  }

  // Whether a table of 256 results beats the steps, if only bytes vary.
  bool is_costly() const {
    const auto steps = values_.subspan(inputs_);
    int64_t bytes = 0;
    for (const Value& step : steps) {
      if (step.period == 0) bytes += step.slow ? 100 : size_of(step.type);
    }
    return bytes > lookup_cost(size_of(out_.dtype));
  }

  void run(bool streams) {
    const int64_t total = out_.count(), length = std::min(total, kBlock);
    const int64_t size = size_of(out_.dtype);
    give_buffers(length);
    for (size_t i = 0; i < values_.size(); ++i) {
      Value& value = values_[i];
      if (value.period != 0) compute_once(i, length);
      if (value.cycle == 0) continue;
      const uint8_t* once = value.input.read(0, value.cycle, value.buffer);
      repeat(once, value.cycle, length + value.cycle, value);
    }
    Value& result = values_.back();
    for (int64_t first = 0; first < total; first += kBlock) {
      const int64_t count = std::min(kBlock, total - first);
      uint8_t* const to = out_.data + first * size;
      for (size_t i = 0; i + 1 < values_.size(); ++i) {
        if (values_[i].period == 0) compute(i, first, count);
      }
      if (streams) {
        stream_result(to, count);
      } else if (result.period == 0) {
        run_step(result, 0, count, to);
      } else {
        std::memcpy(to, result.buffer, count * size);
      }
    }
    if (streams) HR_DISPATCH(kCastLoops).end_streaming();
  }

 private:
  void add_step(size_t index, const double* numbers) {
    const auto below = [](double number, auto end) {
      require(number >= 0 && number < static_cast<double>(end), "an expression's step");
      return static_cast<size_t>(number);
    };
    Value& value = values_[index];
    const Op op = value.op = static_cast<Op>(below(numbers[0], static_cast<int>(Op::where) + 1));
    value.type = static_cast<DType>(below(numbers[1], static_cast<int>(DType::boolean) + 1));
    value.arity = op == Op::where ? 3 : op >= Op::add ? 2 : 1;
    value.period = 1;
    for (int i = 0; i < value.arity; ++i) {
      Value& operand = values_[value.operands[i] = below(numbers[2 + i], index)];
      operand.last_use = index;
      value.period = operand.period == 0 || value.period == 0
                         ? 0
                         : std::max(value.period, operand.period == 1 ? 1 : kBlock);
    }

    const auto type_of = [&](int i) { return values_[value.operands[i]].type; };
    const DType type = type_of(value.arity - 1);
    const ExpressionLoops& loops = HR_DISPATCH(kExpressionLoops);
    if (op == Op::cast) {
      value.loop = loops.find_cast(type, value.type);
      return;
    }
    const bool compares = op >= Op::equal && op <= Op::less_equal;
    require(size_of(value.type) == (compares ? 1 : size_of(type)) &&
                (value.arity == 1 || type_of(value.arity - 2) == type) &&
                (op != Op::where || type_of(0) == DType::boolean),
            "the types of a step");
    value.loop = loops.find(op, type);
    value.slow = value.loop == nullptr || (op >= Op::sqrt && op < Op::add) || op == Op::power ||
                 (type != DType::f32 && (op == Op::quotient || op == Op::remainder));
    if (value.loop == nullptr) value.loop = find_scalar_loop(op, type);
    require(value.loop != nullptr, "a loop for a step");
  }

  // A step takes over the buffer of one whose last reader came before it.
  void give_buffers(int64_t length) {
    for (size_t i = 0; i < values_.size(); ++i) {
      Value& value = values_[i];
      const bool last = i + 1 == values_.size();
      if (value.input.is_whole()) continue;
      for (size_t j = i; value.period == 0 && j-- > inputs_;) {
        Value& old = values_[j];
        if (old.period == 0 && old.last_use < i && size_of(old.type) == size_of(value.type)) {
          value.buffer = old.buffer;
          old.last_use = values_.size();
          break;
        }
      }
      if (value.buffer != nullptr) continue;
      const int64_t count = value.period == 1 && !last ? std::min(length, kChunk) : length;
      value.buffer = arena_.allocate<uint8_t>((count + value.cycle) * size_of(value.type));
    }
  }

  void compute_once(size_t index, int64_t length) {
    Value& value = values_[index];
    const int64_t size = size_of(value.type);
    const bool chunk = value.period == 1 && index + 1 < values_.size();
    const int64_t count = chunk ? std::min(length, kChunk) : length;
    const int64_t known = std::min(value.period, count);
    compute(index, 0, known);
    repeat(value.block.data, known, count, value);
    value.block = {value.buffer, chunk ? 0 : kChunk * size};
  }

  void compute(size_t index, int64_t first, int64_t count) {
    Value& value = values_[index];
    value.block = {value.buffer, kChunk * size_of(value.type)};
    if (value.cycle != 0) {
      value.block.data += first % value.cycle * size_of(value.type);
      return;
    }
    if (index < inputs_) {
      value.block.data = value.input.read(first, count, value.buffer);
      return;
    }
    run_step(value, 0, count, value.buffer);
  }

  // On the block's elements from `skipped` on, which is a whole number of chunks.
  void run_step(const Value& step, int64_t skipped, int64_t count, uint8_t* to) {
    std::array<Operand, 3> in;
    for (int i = 0; i < step.arity; ++i) {
      in[i] = values_[step.operands[i]].block;
      in[i].data += skipped / kChunk * in[i].step;
    }
    if (step.loop != nullptr) return step.loop(in.data(), to, count);
    cast(values_[step.operands[0]].type, in[0].data, step.type, to, count);
  }

  // In pieces, so that the memory takes one while the next is computed.
  void stream_result(uint8_t* to, int64_t count) {
    const Value& result = values_.back();
    const auto stream_out = HR_DISPATCH(kExpressionLoops).stream_out;
    const int64_t size = size_of(result.type);
    const bool in_pieces = result.period == 0 && reinterpret_cast<uintptr_t>(to) % 64 == 0;
    const int64_t piece = in_pieces ? 512 / size : count;
    for (int64_t done = 0; done < count; done += piece) {
      const int64_t length = std::min(piece, count - done);
      if (result.period == 0) run_step(result, done, length, result.buffer);
      stream_out(result.buffer, to + done * size, length * size);
    }
  }

  Arena& arena_;
  const Tensor& out_;
  size_t inputs_;
  std::span<Value> values_;
};

// The input that holds a byte for each result, if all the others are scalars.
const Tensor* lone_bytes(std::span<const Tensor> in, const Tensor& out) {
  const Tensor* found = nullptr;
  for (const Tensor& tensor : in) {
    if (tensor.count() == 1) continue;
    if (found != nullptr || tensor.dtype != DType::u8) return nullptr;
    found = &tensor;
  }
  return found != nullptr && found->count() == out.count() ? found : nullptr;
}

Status expression(const Call& call) {
  require(call.out.size() == 1, "an expression's result");
  evaluate(call.numbers, call.in, call.out[0], call.arena, call.cold);
  return {};
}
HR_KERNEL(expression);

}  // namespace

void evaluate(std::span<const double> steps, std::span<const Tensor> in, const Tensor& out,
              Arena& arena, bool cold) {
  if (out.count() == 0) return;
  Interpreter interpreter(steps, in, out, arena);
  const Tensor* bytes = out.count() > kBlock ? lone_bytes(in, out) : nullptr;
  const int64_t size = size_of(out.dtype);
  if (bytes == nullptr || !interpreter.is_costly()) {
    return interpreter.run(cold && out.count() * size >= kernels::kStreamingBytes);
  }

  std::array<uint8_t, 256> every_byte;
  for (size_t i = 0; i < every_byte.size(); ++i) every_byte[i] = static_cast<uint8_t>(i);
  Tensor* const operands = arena.allocate<Tensor>(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    operands[i] = &in[i] == bytes ? Tensor{every_byte.data(), DType::u8, 1, {256}}
                                  : Tensor{in[i].data, in[i].dtype};
  }
  const Tensor table{arena.allocate<uint8_t>(256 * size), out.dtype, 1, {256}};
  Interpreter(steps, {operands, in.size()}, table, arena).run(false);
  look_up_bytes(bytes->data, table.data, size, 1, out.data, out.count(), cold);
}

}  // namespace headrace::primitives
