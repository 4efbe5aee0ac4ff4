// Takes one sample through a program, depth first.
#include <algorithm>
#include <memory>
#include <stdexcept>

#include "runtime/sample.h"

namespace headrace::runtime {
namespace {

std::span<const int> listed(const int& slot) { return {&slot, 1}; }
std::span<const int> listed(const std::vector<int>& slots) { return slots; }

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
      require(value(outputs_of(step).front()).on_gpu || std::holds_alternative<LinkStep>(step) ||
                  std::ranges::none_of(inputs_of(step), [&](int in) { return value(in).on_gpu; }),
              "an input on the GPU");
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
  require(in.tensor.bytes() == out.tensor.bytes(), "linked sizes");
  if (out.tensor.count() == 0) return {};
  Tensor source;
  if (Status status = read(in, out, source); !status.ok()) return status;
  const bool downloads = in.on_gpu && !out.on_gpu;
  require(!downloads || out.tensor.data != nullptr, "the memory for a download");
  const bool alike = source.shape == out.tensor.shape && source.dtype == out.tensor.dtype;
  const bool aligned = reinterpret_cast<uintptr_t>(source.data) % size_of(out.tensor.dtype) == 0;
  if (out.tensor.data == nullptr && (alike || (source.is_packed() && aligned))) {
    if (alike) out.tensor = source;
    out.tensor.data = source.data;
    out.block = in.on_gpu == out.on_gpu ? in.block : nullptr;
    if (out.block != nullptr) ++out.block->users;
    return {};
  }
  give_memory(out);
  if (downloads) {
    gpu().download(at(kWorking), source, out.tensor.data);
  } else if (out.tensor.data != source.data) {  // or it was computed in place
    Tensor target = source;
    target.data = out.tensor.data;
    target.pack();
    convert(out, kWorking, source, target);
  }
  return {};
}

Status Sample::run(const CallStep& step) {
  const auto is_empty = [&](int slot) { return value(slot).tensor.count() == 0; };
  if (std::ranges::all_of(step.out, is_empty)) return {};
  Tensor* const in = arena_.allocate<Tensor>(step.in.size() + step.out.size());
  Tensor* const out = in + step.in.size();
  const Value& first = value(step.out.front());
  for (size_t i = 0; i < step.in.size(); ++i) {
    Value& input = value(step.in[i]);
    Status status = input.on_gpu == first.on_gpu ? pack(input) : Status{};
    if (status.ok()) status = read(input, first, in[i]);
    if (!status.ok()) return status;
  }
  for (size_t i = 0; i < step.out.size(); ++i) {
    give_memory(value(step.out[i]));
    out[i] = value(step.out[i]).tensor;
  }
  const Arena::Scope scope(arena_);
  double* const numbers = arena_.allocate<double>(step.numbers.size());
  for (size_t i = 0; i < step.numbers.size(); ++i) numbers[i] = step.numbers[i][row_];
  const Call call{{in, step.in.size()},
                  {out, step.out.size()},
                  {numbers, step.numbers.size()},
                  step.key,
                  program_.positions.whole(job_row_),
                  arena_,
                  step.cold};
  require(first.on_gpu == (step.kernel == nullptr), "the kernel's device");
  if (!first.on_gpu) return (*step.kernel)(call);
  const std::span launches(arena_.allocate<Offload::Launch>(step.launches.size()),
                           step.launches.size());
  for (size_t i = 0; i < launches.size(); ++i) {
    launches[i] = {step.launches[i].first, step.launches[i].second.whole(row_)};
  }
  gpu().call(at(kWorking), launches, call, step.scratch.whole(row_));
  return {};
}

Status Sample::read(Value& value, const Value& out, Tensor& tensor) {
  if (Status status = finish_decoding(value); !status.ok()) return status;
  tensor = value.tensor;
  if (value.on_gpu || !out.on_gpu) return {};
  if (value.uploaded == nullptr) value.uploaded = gpu().upload(tensor, value.shared).data;
  tensor.data = value.uploaded;
  tensor.pack();
  return {};
}

void Sample::convert(const Value& out, int turn, const Tensor& from, const Tensor& to,
                     const kernels::Store& store) {
  if (out.on_gpu) return gpu().convert(at(turn), from, to, store);
  kernels::convert(from, to, store);
}

Offload& Sample::gpu() const {
  require(program_.offload != nullptr, "a GPU");
  return *program_.offload;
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
  convert(value, kPreparing, strided, tensor);
  // On the GPU, another input might be packed into that memory in the same launch.
  if (old != nullptr && !value.on_gpu) --old->users;
  return {};
}

void Sample::give_memory(Value& value) {
  if (value.tensor.data != nullptr) return;
  const auto size = static_cast<size_t>(value.tensor.bytes());
  Block* best = nullptr;
  for (Block* block = blocks_; block != nullptr; block = block->next) {
    const bool fits = block->users == 0 && block->size >= size && block->size <= 4 * size;
    if (fits && block->on_gpu == value.on_gpu && (best == nullptr || block->size < best->size))
      best = block;
  }
  if (best == nullptr) {
    uint8_t* const data = value.on_gpu ? gpu().allocate(size) : arena_.allocate<uint8_t>(size);
    best = blocks_ = arena_.create<Block>(Block{data, size, 0, value.on_gpu, blocks_});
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
  value.on_gpu = slot.on_gpu;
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
    value.shared = slot.rows->size() > 1 && slot.rows->front().data() == slot.rows->back().data();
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
