// Takes one sample through a program, depth first.
#include <algorithm>
#include <memory>
#include <stdexcept>

#include "runtime/sample.h"

namespace headrace::runtime {
namespace {

std::span<const int> listed(const int& slot) { return {&slot, 1}; }
std::span<const int> listed(const std::vector<int>& slots) { return slots; }

int64_t bytes_of(const Tensor& tensor) { return tensor.count() * size_of(tensor.dtype); }

}  // namespace

std::span<const int> inputs_of(const Step& step) {
  return std::visit([](const auto& any) { return listed(any.in); }, step);
}

std::span<const int> outputs_of(const Step& step) {
  return std::visit([](const auto& any) { return listed(any.out); }, step);
}

Sample::Sample(const Program& program, size_t row, Arena& arena)
    : program_(program),
      job_row_(row),
      timed_(row % Record::kTimedEvery == 0 || !program.subsets.empty()),
      arena_(arena),
      values_(arena.allocate<Value>(program.slots.size())),
      costs_(arena.allocate<Cost>(program.steps.size())) {
  std::uninitialized_default_construct_n(values_, program.slots.size());
  for (size_t i = 0; i < program.slots.size(); ++i) describe(program.slots[i], values_[i]);
  std::uninitialized_value_construct_n(costs_, program.steps.size());
}

Outcome Sample::run(std::span<const Tensor> images, int& index) {
  for (int64_t before = clock(); index < std::ssize(program_.steps); ++index) {
    const Step& step = program_.steps[index];
    if (takes(step)) {
      blamed_ = index;
      row_ = value(outputs_of(step).front()).row;
      const int64_t decoding = decoding_ns();
      Status status = std::visit(
          [&]<class Kind>(const Kind& kind) {
            if constexpr (std::is_same_v<Kind, DecodeStep>) {
              return run(kind, !images.empty() && images[index].data ? &images[index] : nullptr);
            } else {
              return run(kind);
            }
          },
          step);
      if (!status.ok()) return {std::move(status), blamed_};
      // A kernel that pulls rows from a decoder is not charged for them.
      const int64_t after = clock();
      costs_[index].own = after - std::exchange(before, after) - (decoding_ns() - decoding);
    }
    for (const int slot : inputs_of(step)) {
      Block*& block = value(slot).block;
      if (block != nullptr && program_.last_use[slot] == index) {
        --std::exchange(block, nullptr)->users;
      }
    }
  }
  return {};
}

void Sample::report(Record& record) const {
  for (size_t step = 0; step < program_.steps.size(); ++step) {
    const auto& [decoding, lookup, own, hit, miss] = costs_[step];
    const Measures measures{lookup,        decoding.headers, decoding.scan, decoding.entropy,
                            decoding.idct, decoding.colour,  own - lookup,  hit,
                            miss};
    for (size_t i = 0; i < measures.size(); ++i) {
      if (measures[i] != 0) record.steps[step][i].fetch_add(measures[i], std::memory_order_relaxed);
    }
  }
}

int64_t Sample::decoding_ns() const {
  int64_t total = 0;
  // Decodes come first.
  for (size_t i = 0; timed_ && i < program_.steps.size(); ++i) {
    if (!std::holds_alternative<DecodeStep>(program_.steps[i])) break;
    const jpeg::Timing& part = costs_[i].decoding;
    total += part.headers + part.scan + part.entropy + part.idct + part.colour;
  }
  return total;
}

bool Sample::takes(const Step& step) {
  const auto present = [&](int slot) { return value(slot).row >= 0; };
  return std::ranges::all_of(outputs_of(step), present) &&
         std::ranges::all_of(inputs_of(step), present);
}

Status Sample::run(const LinkStep& step) {
  Value &in = value(step.in), &out = value(step.out);
  require(bytes_of(in.tensor) == bytes_of(out.tensor), "linked sizes");
  if (out.tensor.count() == 0) return {};
  if (Status status = finish_decoding(in); !status.ok()) return status;
  if (out.tensor.data != nullptr) {
    if (out.tensor.data == in.tensor.data) return {};  // it was computed in place
    Tensor target = in.tensor;
    target.data = out.tensor.data;
    target.pack();
    kernels::convert(in.tensor, target, {}, arena_);
    return {};
  }
  if (in.tensor.shape == out.tensor.shape && in.tensor.dtype == out.tensor.dtype) {
    out.tensor = in.tensor;
  } else {
    if (Status status = pack(in); !status.ok()) return status;
    if (reinterpret_cast<uintptr_t>(in.tensor.data) % size_of(out.tensor.dtype) != 0) {
      give_memory(out);
      std::copy_n(in.tensor.data, bytes_of(in.tensor), out.tensor.data);
      return {};
    }
    out.tensor.data = in.tensor.data;
  }
  out.block = in.block;
  if (out.block != nullptr) ++out.block->users;
  return {};
}

Status Sample::run(const CallStep& step) {
  const auto is_empty = [&](int slot) { return value(slot).tensor.count() == 0; };
  if (std::ranges::all_of(step.out, is_empty)) return {};
  Tensor* const in = arena_.allocate<Tensor>(step.in.size() + step.out.size());
  Tensor* const out = in + step.in.size();
  for (size_t i = 0; i < step.in.size(); ++i) {
    if (Status status = pack(value(step.in[i])); !status.ok()) return status;
    in[i] = value(step.in[i]).tensor;
  }
  for (size_t i = 0; i < step.out.size(); ++i) {
    give_memory(value(step.out[i]));
    out[i] = value(step.out[i]).tensor;
  }
  const Arena::Scope scope(arena_);
  double* const numbers = arena_.allocate<double>(step.numbers.size());
  for (size_t i = 0; i < step.numbers.size(); ++i) numbers[i] = step.numbers[i][row_];
  return (*step.kernel)({{in, step.in.size()},
                         {out, step.out.size()},
                         {numbers, step.numbers.size()},
                         step.key,
                         program_.positions.whole(job_row_),
                         arena_,
                         step.cold});
}

Status Sample::pack(Value& value) {
  if (Status status = finish_decoding(value); !status.ok()) return status;
  Tensor& tensor = value.tensor;
  const Tensor strided = tensor;
  tensor.pack();
  if (tensor.count() == 0 || strided.is_packed()) return {};
  Block* const old = value.block;
  tensor.data = nullptr;
  give_memory(value);
  const Arena::Scope scope(arena_);
  kernels::convert(strided, tensor, {}, arena_);
  if (old != nullptr) --old->users;
  return {};
}

void Sample::give_memory(Value& value) {
  if (value.tensor.data != nullptr) return;
  const auto size = static_cast<size_t>(bytes_of(value.tensor));
  Block* best = nullptr;
  for (Block* block = blocks_; block != nullptr; block = block->next) {
    const bool fits = block->users == 0 && block->size >= size && block->size <= 4 * size;
    if (fits && (best == nullptr || block->size < best->size)) best = block;
  }
  if (best == nullptr) {
    best = blocks_ = arena_.create<Block>(Block{arena_.allocate<uint8_t>(size), size, 0, blocks_});
  }
  best->users = 1;
  value.block = best;
  value.tensor.data = best->data;
}

Sample::Value& Sample::value(int slot) {
  require(slot >= 0 && static_cast<size_t>(slot) < program_.slots.size(), "slot number");
  return values_[slot];
}

void Sample::describe(const Slot& slot, Value& value) const {
  value.row = program_.row_in(slot, job_row_);
  if (value.row < 0) return;
  require(slot.shape.size() <= kMaxRank, "rank");
  const auto bytes = static_cast<size_t>(sample_size(slot.shape, size_of(slot.dtype), value.row));
  Tensor& tensor = value.tensor;
  tensor.dtype = slot.dtype;
  tensor.rank = static_cast<int>(slot.shape.size());
  for (int axis = 0; axis < tensor.rank; ++axis) {
    tensor.shape[axis] = slot.shape[axis].whole(value.row);
  }
  tensor.pack();
  if (slot.rows) {
    require(slot.rows->at(value.row).size() == bytes, "sample size");
    tensor.data = (*slot.rows)[value.row].data();
  }
}

Outcome execute(const Program& program, size_t row, std::span<const Tensor> images, Arena& arena,
                Record& record) noexcept {
  int index = 0;
  try {
    Sample sample(program, row, arena);
    Outcome outcome = sample.run(images, index);
    sample.report(record);
    return outcome;
  } catch (const std::bad_alloc&) {
    return {{Fault::too_large, "out of memory"}, index};
  } catch (const std::length_error& error) {
    return {{Fault::too_large, error.what()}, index};
  } catch (const std::exception& error) {
    return {{Fault::internal, error.what()}, index};
  }
}

}  // namespace headrace::runtime
