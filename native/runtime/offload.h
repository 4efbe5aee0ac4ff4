// The part of a job that a GPU does. Workers describe each sample's share of it, and once all have,
// every step is launched for the whole batch. native/cuda implements this.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/call.h"
#include "jpeg/jpeg.h"
#include "kernels/kernels.h"
#include "runtime/task.h"

namespace headrace::runtime {

// Tensors are in the GPU's memory unless they are called `host`. Any worker may call.
class Offload {
 public:
  // A place in the order of one sample's work. What has the same place runs side by side.
  struct At {
    size_t row;  // of the job
    int step;
    int turn;
  };

  struct Launch {
    void* kernel;
    int64_t threads;
  };

  struct Report {
    std::vector<Failure> failures;  // whose details are a kernel's fault and its numbers
    std::string error;              // that cost the whole job
    int64_t ns = 0;
  };

  virtual ~Offload() = default;

  // For the rest of the job, aligned to 16.
  virtual uint8_t* allocate(size_t bytes) = 0;
  // The result is packed. What is `shared` goes up once, however many samples ask.
  virtual Tensor upload(const Tensor& host, bool shared) = 0;
  virtual void download(At at, const Tensor& in, uint8_t* host) = 0;

  // Those of kernels/kernels.h. Only `resample` takes further turns.
  virtual void convert(At at, const Tensor& in, const Tensor& out, const kernels::Store& store) = 0;
  virtual void fill(At at, const Tensor& out, int axis, std::span<const double> values) = 0;
  virtual void resample(At at, const Tensor& in, const Tensor& out, const kernels::Resampling& how,
                        const kernels::Store& store, Arena& arena) = 0;

  // Like jpeg::open, but gives the window as an HWC tensor. With a null `window`, only checks.
  virtual Status decode(At at, Bytes file, const jpeg::Request& request, Arena& arena,
                        Tensor* window, Bytes& new_index, jpeg::Timing* timing) = 0;

  virtual void call(At at, std::span<const Launch> launches, const Call& call, size_t scratch) = 0;

  // Leaves out a row that failed on the host.
  virtual void drop(size_t row) = 0;

  // Once, when all rows are described. `finished` is called from any thread. Unless it is `wanted`,
  // nothing runs.
  virtual void start(bool wanted, std::function<void(Report)> finished) = 0;
};

}  // namespace headrace::runtime
