// The CUDA driver, which is loaded when it is first needed, so that building takes no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace headrace::cuda {

// These stand for the driver's own types, which have the same representation.
using Result = int;
using ContextHandle = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

inline constexpr Result kSuccess = 0, kOutOfMemory = 2, kNotReady = 600;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Our name for each function, its symbol, and its parameters.
#define HR_DRIVER_FUNCTIONS(X)                                                                    \
  X(init, cuInit, unsigned)                                                                       \
  X(error_name, cuGetErrorName, Result, const char**)                                             \
  X(device_count, cuDeviceGetCount, int*)                                                         \
  X(device_get, cuDeviceGet, int*, int)                                                           \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                       \
  X(device_name, cuDeviceGetName, char*, int, int)                                                \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                                             \
  X(context_retain, cuDevicePrimaryCtxRetain, ContextHandle*, int)                                \
  X(context_push, cuCtxPushCurrent_v2, ContextHandle)                                             \
  X(context_device, cuCtxGetDevice, int*)                                                         \
  X(context_pop, cuCtxPopCurrent_v2, ContextHandle*)                                              \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*)                               \
  X(module_load, cuModuleLoadData, Module*, const void*)                                          \
  X(module_function, cuModuleGetFunction, Function*, Module, const char*)                         \
  X(allocate, cuMemAlloc_v2, void**, size_t)                                                      \
  X(free, cuMemFree_v2, void*)                                                                    \
  X(allocate_pinned, cuMemHostAlloc, void**, size_t, unsigned)                                    \
  X(free_pinned, cuMemFreeHost, void*)                                                            \
  X(pointer_attribute, cuPointerGetAttribute, void*, int, uintptr_t)                              \
  X(copy, cuMemcpyAsync, void*, const void*, size_t, Stream)                                      \
  X(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Stream, void**, void**)                                                             \
  X(stream_create, cuStreamCreateWithPriority, Stream*, unsigned, int)                            \
  X(stream_wait, cuStreamWaitEvent, Stream, EventHandle, unsigned)                                \
  X(event_create, cuEventCreate, EventHandle*, unsigned)                                          \
  X(event_destroy, cuEventDestroy_v2, EventHandle)                                                \
  X(event_record, cuEventRecord, EventHandle, Stream)                                             \
  X(context_record, cuCtxRecordEvent, ContextHandle, EventHandle)                                 \
  X(event_query, cuEventQuery, EventHandle)                                                       \
  X(event_wait, cuEventSynchronize, EventHandle)                                                  \
  X(event_elapsed, cuEventElapsedTime, float*, EventHandle, EventHandle)

struct Driver {
  // Loads and initialises it for good. Throws Error.
  explicit Driver(const std::string& library);

  // Throws Error unless `result` is success. `doing` completes "... failed".
  void check(Result result, const char* doing) const;

  int devices() const;
  // That of this thread's context, or 0 if it has none.
  int current_device() const;
  // The GPU that `address` is on, or -1.
  int device_of(uintptr_t address) const;

#define HR_MEMBER(name, symbol, ...) Result (*name)(__VA_ARGS__) = nullptr;
  HR_DRIVER_FUNCTIONS(HR_MEMBER)
#undef HR_MEMBER
};

}  // namespace headrace::cuda
