// One job's memory and launches, as its workers gather them.
#pragma once

#include <cstring>
#include <tuple>

#include "cuda/gpu.h"
#include "descriptors/tensor.h"
#include "runtime/offload.h"

namespace headrace::cuda {

using At = runtime::Offload::At;

// Pinned memory, and where its twin is on the GPU.
template <class T>
struct Staged {
  T* host;
  T* device;
};

class Staging {
 public:
  Staging(Gpu& gpu, size_t rows) : gpu_(gpu), entries_(rows) {}

  // All three are aligned to 16, and throw Error.
  uint8_t* scratch(size_t bytes) { return carve(scratch_, bytes).device; }
  // Copied to the GPU before the launches.
  template <class T>
  Staged<T> outgoing(size_t count = 1) {
    const auto [host, device] = carve(outgoing_, count * sizeof(T));
    return {reinterpret_cast<T*>(host), reinterpret_cast<T*>(device)};
  }
  // Copied back after them.
  Staged<uint8_t> returning(size_t bytes) { return carve(returning_, bytes); }

  template <class T>
  const T* send(const T* values, size_t count = 1) {
    const Staged<T> staged = outgoing<T>(count);
    if (count > 0) std::memcpy(staged.host, values, count * sizeof(T));
    return staged.device;
  }

  // Only the thread that has the row may call these two. The kernel gets `pass` as its turn.
  void add(At at, Function kernel, const void* descriptor, int64_t threads, int pass = 0);
  void drop(size_t row) { entries_[row].clear(); }

  template <class Descriptor>
  void add(At at, Builtin kernel, const Descriptor& descriptor, int64_t threads) {
    add(at, gpu_.builtin(kernel), send(&descriptor), threads);
  }

  // Joins the rows' work into launches. Nothing may be added after this.
  void seal();
  // `names` has one for each step, or none.
  void enqueue(Stream stream, std::span<const std::string> names) const;
  // Once the stream has got through all that.
  std::vector<runtime::Failure> failures() const;
  void release();

  // The first that an allocation met, which no sample is to blame for.
  const std::string& error() const { return error_; }
  Gpu& gpu() const { return gpu_; }

 private:
  struct Chunk {
    std::unique_ptr<Block> host, device;
    size_t size, used;
  };
  struct Chunks {
    size_t usual;  // size
    bool pinned;
    std::vector<Chunk> all{};  // the last one is being filled
  };
  struct Entry {
    int step, turn, pass;
    Function kernel;
    hr::Work work;

    auto key() const { return std::tuple(step, turn, reinterpret_cast<uintptr_t>(kernel)); }
  };
  struct Sealed {
    int step;
    Function kernel;
    uint32_t blocks;
    hr::Launch parameters;
  };

  Staged<uint8_t> carve(Chunks& chunks, size_t bytes);

  Gpu& gpu_;
  std::mutex mutex_;
  Chunks scratch_{size_t{16} << 20, false};
  Chunks outgoing_{size_t{4} << 20, true};
  Chunks returning_{size_t{4} << 20, true};
  std::string error_;
  std::vector<std::vector<Entry>> entries_;  // of each row
  std::vector<Sealed> launches_;
  Staged<hr::Outcome> outcomes_{};
};

}  // namespace headrace::cuda
