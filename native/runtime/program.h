// What the planner hands to the workers: the steps that each sample of a batch goes through.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/arena.h"
#include "core/call.h"
#include "core/tensor.h"
#include "kernels/kernels.h"
#include "runtime/index_cache.h"
#include "runtime/offload.h"
#include "runtime/record.h"
#include "runtime/samples.h"

namespace headrace::runtime {

// A value that steps read or write.
struct Slot {
  DType dtype = DType::u8;
  std::vector<Column> shape;
  // Row-major memory for each sample. Without it, the value lives in the worker's scratch memory.
  std::optional<std::vector<std::span<uint8_t>>> rows;
  int subset = -1;  // of the job's rows that it has, if not all
  // The steps that write it run there. They take any input; the others take none from the GPU,
  // but for a link to a slot that has memory.
  bool on_gpu = false;
};

// For each row of the job: its number in a subset, which indexes that one's columns, or -1.
using Subset = std::vector<int32_t>;

// Decodes the window that starts at (top, left) of the turned image, and has `out`'s shape.
struct DecodeStep {
  int in = 0;
  int out = 0;
  int colour = 0;  // a jpeg::Colour, or 4 for the file's own channels
  Column stored_height;
  Column stored_width;
  Column orientation;
  Column top;
  Column left;
};

// Axis i of a view is `extent` elements of the slot's axis `source`, from `start`, then mirrored.
struct ViewAxis {
  int source = 0;
  Column start;
  Column extent;
  Column flip;
};

// A kernels::AxisMap for each sample.
struct MapColumns {
  Column begin;
  Column end;
  Column size;
  Column filter;
  bool antialias = true;
  kernels::Edge edge = kernels::Edge::clamp;
  Column source_size;
  Column source_first;
  Column first;

  kernels::AxisMap operator[](size_t row) const;
};

// One pass from a view of `in` to a view of `out`. The rest of `out` gets `fill`.
struct KernelStep {
  int in = 0;
  int out = 0;
  std::vector<ViewAxis> in_view;
  std::vector<ViewAxis> out_view;

  int first_axis = 0;
  std::vector<MapColumns> maps;  // none: no resampling
  DType resampled = DType::u8;

  int store_axis = 0;
  std::vector<Column> mean;
  std::vector<Column> scale;
  float shift = 0;

  int fill_axis = 0;
  std::vector<Column> fill;

  bool stream = false;  // `in` is a decoded image that nothing else reads
  bool cold = false;    // no later step reads `out`
};

// `out` is the bytes of `in` under its own shape and type. They are copied only if they must be.
struct LinkStep {
  int in = 0;
  int out = 0;
};

struct CallStep {
  const Kernel* kernel = nullptr;
  std::vector<int> in;
  std::vector<int> out;
  std::vector<Column> numbers;
  uint64_t key = 0;
  bool cold = false;  // no later step reads `out`

  // On the GPU, in place of `kernel`: each kernel with its threads, and the bytes that they share.
  std::vector<std::pair<void*, Column>> launches{};
  Column scratch{};
};

// A row takes a step if all of the step's slots have that row.
using Step = std::variant<DecodeStep, KernelStep, LinkStep, CallStep>;

std::span<const int> inputs_of(const Step& step);
std::span<const int> outputs_of(const Step& step);

struct Program {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<Subset> subsets;
  Column positions;
  std::vector<int> last_use;          // the step, for each slot; the job fills it in
  std::shared_ptr<IndexCache> index;  // or null, to remember nothing
  std::shared_ptr<Offload> offload;   // if any slot is on the GPU
  double simulated_seconds = 0;       // for benchmarks: each sample sleeps this long instead

  int64_t row_in(const Slot& slot, size_t row) const {
    return slot.subset < 0 ? static_cast<int64_t>(row) : subsets.at(slot.subset).at(row);
  }
};

struct Outcome {
  Status status;
  int step = 0;  // that failed
};

// Runs one sample. `images` is empty, or has for each step the stored HWC image, down to the
// window's end at least, if a library decoded it, and a null tensor otherwise.
Outcome execute(const Program& program, size_t row, std::span<const Tensor> images, Arena& arena,
                Record& record) noexcept;

}  // namespace headrace::runtime
