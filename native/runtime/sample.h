// One sample on its way through a program. Only execute*.cpp use this.
#pragma once

#include <array>
#include <span>

#include "jpeg/jpeg.h"
#include "runtime/program.h"

namespace headrace::runtime {

// On the GPU, a step packs its inputs and fills its margins in one turn, and works from the next.
inline constexpr int kPreparing = 0, kWorking = 1;

class Sample {
 public:
  Sample(const Program& program, size_t row, Arena& arena);

  Outcome run(std::span<const Tensor> images, int& index);
  void report(Record& record) const;

 private:
  // Scratch memory, which serves another value once its users are done.
  struct Block {
    uint8_t* data;
    size_t size;
    int users;
    bool on_gpu;
    Block* next;
  };

  struct Value {
    Tensor tensor;
    int64_t row = -1;             // in its subset, if it has this sample
    RowSource* stream = nullptr;  // instead of data, while the image is still to be decoded
    int decoder = 0;              // the step that answers for the stream's faults
    Block* block = nullptr;
    bool on_gpu = false;
    bool shared = false;          // all samples have the same memory
    uint8_t* uploaded = nullptr;  // a packed copy on the GPU
  };

  struct Cost {
    jpeg::Timing decoding;
    int64_t lookup;
    int64_t own;
    int64_t hit;
    int64_t miss;
  };

  // execute.cpp
  Status run(const LinkStep& step);
  Status run(const CallStep& step);
  Value& value(int slot);
  bool takes(const Step& step);
  void describe(const Slot& slot, Value& value) const;
  void give_memory(Value& value);
  Status pack(Value& value);
  // The value where the step that writes `out` can read it.
  Status read(Value& value, const Value& out, Tensor& tensor);
  void convert(const Value& out, int turn, const Tensor& from, const Tensor& to,
               const kernels::Store& store = {});
  Offload& gpu() const;
  Offload::At at(int turn) const { return {job_row_, blamed_, turn}; }
  int64_t clock() const { return timed_ ? now_ns() : 0; }
  int64_t decoding_ns() const;

  // execute_decode.cpp
  Status run(const DecodeStep& step, const Tensor* image);
  Status open(const DecodeStep& step, std::array<int64_t, 2> start, std::array<int64_t, 2> extent,
              RowSource*& rows, Tensor& window);
  Status drain(RowSource& source, Tensor& image);
  Status finish_decoding(Value& value);
  Tensor with_planar_rows(const Tensor& image);

  // execute_pass.cpp
  Status run(const KernelStep& step);
  Tensor apply(const std::vector<ViewAxis>& view, const Tensor& tensor) const;
  bool is_all(const std::vector<ViewAxis>& view, const Tensor& tensor) const;
  kernels::Store store_of(const KernelStep& step, const Tensor& out);
  void fill_around(const KernelStep& step, Tensor rest);

  const Program& program_;
  const size_t job_row_;
  size_t row_ = 0;  // in the columns of the current step
  const bool timed_;
  Arena& arena_;
  Value* values_;
  Cost* costs_;
  Block* blocks_ = nullptr;
  int blamed_ = 0;
};

}  // namespace headrace::runtime
