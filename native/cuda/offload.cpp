#include "cuda/offload.h"

#include <algorithm>

#include "cuda/describe.h"
#include "descriptors/call.h"

namespace headrace::cuda {
namespace {

Tensor packed_at(Tensor like, uint8_t* data) {
  like.data = data;
  like.pack();
  return like;
}

hr::Tensor on_device(const Tensor& tensor) {
  hr::Tensor out{tensor.data, tensor.count(), {}, {}, tensor.rank, hr::DType(tensor.dtype)};
  std::ranges::copy(tensor.shape, out.shape);
  std::ranges::copy(tensor.stride, out.stride);
  return out;
}

class CudaOffload final : public runtime::Offload {
 public:
  CudaOffload(Gpu& gpu, size_t rows, std::vector<std::string> names)
      : staging_(gpu, rows), downloads_(rows), names_(std::move(names)) {}

  uint8_t* allocate(size_t bytes) override { return staging_.scratch(bytes); }

  Tensor upload(const Tensor& host, bool shared) override {
    const auto send = [&] {
      const Staged<uint8_t> staged = staging_.outgoing<uint8_t>(host.bytes());
      kernels::convert(host, packed_at(host, staged.host), {});
      return staged.device;
    };
    if (!shared) return packed_at(host, send());
    const std::lock_guard lock(mutex_);
    uint8_t*& device = shared_[{host.data, host.bytes()}];
    if (device == nullptr) device = send();
    return packed_at(host, device);
  }

  void download(At at, const Tensor& in, uint8_t* host) override {
    const Staged<uint8_t> staged = staging_.returning(in.bytes());
    describe_convert(staging_, at, in, packed_at(in, staged.device), {});
    downloads_[at.row].push_back({host, staged.host, static_cast<size_t>(in.bytes())});
  }

  void convert(At at, const Tensor& in, const Tensor& out, const kernels::Store& store) override {
    describe_convert(staging_, at, in, out, store);
  }

  void fill(At at, const Tensor& out, int axis, std::span<const double> values) override {
    const int64_t size = size_of(out.dtype), count = std::ssize(values);
    const Staged<uint8_t> staged = staging_.outgoing<uint8_t>(count * size);
    kernels::fill({staged.host, out.dtype, 1, {count}, {size}}, 0, values);
    Tensor repeated{staged.device, out.dtype, out.rank, out.shape, {}};
    if (count > 1) repeated.stride.at(axis) = size;
    describe_convert(staging_, at, repeated, out, {});
  }

  void resample(At at, const Tensor& in, const Tensor& out, const kernels::Resampling& how,
                const kernels::Store& store, Arena& arena) override {
    describe_resample(staging_, at, in, out, how, store, arena);
  }

  Status decode(At at, Bytes file, const jpeg::Request& request, Arena& arena, Tensor* window,
                Bytes& new_index, jpeg::Timing* timing) override {
    return describe_jpeg(staging_, at, file, request, arena, window, new_index, timing);
  }

  void call(At at, std::span<const Launch> launches, const Call& call, size_t scratch) override {
    const Staged<hr::Tensor> tensors =
        staging_.outgoing<hr::Tensor>(call.in.size() + call.out.size());
    std::ranges::transform(call.in, tensors.host, on_device);
    std::ranges::transform(call.out, tensors.host + call.in.size(), on_device);
    const hr::Call described{tensors.device,
                             tensors.device + call.in.size(),
                             staging_.send(call.numbers.data(), call.numbers.size()),
                             scratch > 0 ? staging_.scratch(scratch) : nullptr,
                             call.key,
                             call.position,
                             static_cast<int32_t>(call.in.size()),
                             static_cast<int32_t>(call.numbers.size())};
    const hr::Call* const descriptor = staging_.send(&described);
    for (int pass = 0; const auto& [kernel, threads] : launches) {
      staging_.add(at, static_cast<Function>(kernel), descriptor, threads, pass++);
      ++at.turn;
    }
  }

  void drop(size_t row) override {
    staging_.drop(row);
    downloads_[row].clear();
  }

  void start(bool wanted, std::function<void(Report)> finished) override {
    if (!wanted || !staging_.error().empty()) {
      staging_.release();
      return finished({{}, staging_.error(), 0});
    }
    const auto enqueue = [this](Stream stream) {
      staging_.seal();
      staging_.enqueue(stream, names_);
    };
    staging_.gpu().run(enqueue, [this, finished = std::move(finished)](Gpu::Finish finish) {
      Report report{{}, std::move(finish.error), finish.ns};
      if (report.error.empty()) {
        report.failures = staging_.failures();
        for (const auto& row : downloads_) {
          for (const auto& [to, from, size] : row) std::copy_n(from, size, to);
        }
      }
      staging_.release();
      finished(std::move(report));
    });
  }

 private:
  Staging staging_;
  std::vector<std::vector<Gpu::Piece>> downloads_;  // of each row, out of pinned memory
  const std::vector<std::string> names_;
  std::mutex mutex_;
  std::map<std::pair<const uint8_t*, size_t>, uint8_t*> shared_;
};

}  // namespace

std::shared_ptr<runtime::Offload> make_offload(Gpu& gpu, size_t rows,
                                               std::vector<std::string> names) {
  return std::make_shared<CudaOffload>(gpu, rows, std::move(names));
}

}  // namespace headrace::cuda
