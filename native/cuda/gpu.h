// What all pipelines on one GPU share. It lasts as long as the process, since a framework may hold
// its memory until the very end.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "cuda/memory.h"

namespace headrace::cuda {

// The kernels that native code picks by itself.
enum class Builtin {
  copy,
  convert,
  resample_bytes,
  resample_bytes_across_first,
  resample_axis,
  jpeg_entropy,
  jpeg_idct,
  jpeg_colour
};
inline constexpr std::array kBuiltinNames{
    "copy",          "convert",      "resample_bytes", "resample_bytes_across_first",
    "resample_axis", "jpeg_entropy", "jpeg_idct",      "jpeg_colour"};

class Gpu {
 public:
  Gpu(const Driver& driver, int ordinal);

  Module load(const void* image) const;
  // Null if the module has no such kernel.
  Function find(Module module, const std::string& name) const;
  // Takes those that the module has.
  void adopt_builtins(Module module);
  Function builtin(Builtin kernel) const;

  struct Finish {
    std::string error;  // empty if all went well
    int64_t ns = 0;     // from the start of the work to its end
  };

  // Calls `enqueue` with a stream to put work on, and later, from another thread, `finished`. Jobs
  // take turns on the streams, so that one's copies overlap another's kernels.
  void run(const std::function<void(Stream)>& enqueue, std::function<void(Finish)> finished);

  struct Piece {
    uint8_t* to;
    const uint8_t* from;
    size_t size;
  };

  // Between any kinds of memory, after the work that `after` has now. Returns when it is done.
  void copy(std::span<const Piece> pieces, std::optional<Stream> after) const;

  const Context context;
  Memory memory{context, Memory::Kind::device};
  Memory pinned{context, Memory::Kind::pinned};
  const Stream copy_stream = context.make_stream();

  // NVTX's functions, or null.
  int (*push_range)(const char*) = nullptr;
  int (*pop_range)() = nullptr;

 private:
  struct Running {
    std::optional<Event> begin, end;
    std::string error;
    std::function<void(Finish)> finished;
  };

  [[noreturn]] void watch();

  std::array<Function, kBuiltinNames.size()> builtins_{};
  const std::array<Stream, 3> streams_{context.make_stream(), context.make_stream(),
                                       context.make_stream()};
  std::mutex launching_;
  size_t turn_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Running> running_;
};

}  // namespace headrace::cuda
