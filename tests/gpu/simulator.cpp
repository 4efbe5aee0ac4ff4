// Stands in for NVIDIA's driver, with two devices. Each stream is a thread, a module is a shared
// library of kernels compiled for the host, and calls that the real one would refuse are refused.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "descriptors/launch.h"

namespace {

constexpr int kDevices = 2;
constexpr size_t kMemory = size_t{4} << 30, kSpoiled = size_t{32} << 20;
enum Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
};
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// Never destroyed, since the streams' threads outlive main().
std::mutex& mutex = *new std::mutex;
std::condition_variable& changed = *new std::condition_variable;

struct Context;

struct Stream {
  Context* context;
  std::deque<std::function<void()>> queue{};

  [[noreturn]] void work() {
    Lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !queue.empty(); });
      const std::function<void()> task = queue.front();
      lock.unlock();
      task();
      lock.lock();
      queue.pop_front();
      changed.notify_all();
    }
  }

  int add(std::function<void()> task) {
    const Lock lock(mutex);
    queue.push_back(std::move(task));
    changed.notify_all();
    return kSuccess;
  }
};

struct Context {
  std::vector<Stream*> streams;  // the default one first
  size_t used = 0;

  Stream* make_stream() {
    const Lock lock(mutex);
    auto* const stream = streams.emplace_back(new Stream{this});
    std::thread(&Stream::work, stream).detach();
    return stream;
  }
};

struct Recording {
  size_t left = 0;  // streams
  Clock::time_point when;

  void wait() const {
    Lock lock(mutex);
    changed.wait(lock, [&] { return left == 0; });
  }
};

struct Event {
  Context* context;
  bool timed;
  std::shared_ptr<Recording> last = std::make_shared<Recording>();

  int record(const std::vector<Stream*>& streams) {
    last = std::make_shared<Recording>(streams.size());
    for (Stream* stream : streams) {
      stream->add([recording = last] {
        const Lock lock(mutex);
        --recording->left;
        recording->when = Clock::now();
      });
    }
    return kSuccess;
  }
};

struct Code {
  Context* context;
  void* address;  // a library's handle, or a kernel
};

struct Allocation {
  size_t size;
  Context* context;
  bool pinned;
};

struct Calls {
  long count = 0;
  long failing = -1;  // the count at which one fails
  int result = kSuccess;
};

Context* const contexts = new Context[kDevices];
auto& allocations = *new std::map<const char*, Allocation>;
auto& calls = *new std::map<std::string, Calls>;
thread_local std::vector<Context*> stack;

Context* current() { return stack.empty() ? nullptr : stack.back(); }

int enter(const char* name) {
  const Lock lock(mutex);
  Calls& these = calls[name];
  if (these.count++ == these.failing) return these.result;
  return current() == nullptr ? kInvalidContext : kSuccess;
}

#define ENTER() \
  if (const int result = enter(__func__)) return result

// 0 and 1 are the legacy default stream. 2, each thread's own, is taken for it here.
Stream* resolve(Stream* stream) {
  return reinterpret_cast<uintptr_t>(stream) <= 2 ? current()->streams[0] : stream;
}

const Allocation* holding(const void* address, size_t size, bool& overruns) {
  const Lock lock(mutex);
  const auto* const begin = static_cast<const char*>(address);
  auto after = allocations.upper_bound(begin);
  if (after == allocations.begin()) return nullptr;
  const auto& [base, found] = *--after;
  if (begin >= base + found.size) return nullptr;
  overruns |= begin + size > base + found.size;
  return &found;
}

int allocate(void** address, size_t size, bool pinned) {
  if (size == 0) return kInvalidValue;
  const Lock lock(mutex);
  if (size > kMemory - (pinned ? 0 : current()->used)) return kOutOfMemory;
  if (posix_memalign(address, 256, size) != 0) return kOutOfMemory;
  std::memset(*address, 0xFF, std::min(size, kSpoiled));  // NaN, to whatever reads it too early
  allocations[static_cast<char*>(*address)] = {size, current(), pinned};
  if (!pinned) current()->used += size;
  return kSuccess;
}

// Unlike the real one, it waits for no stream: memory that is freed too early is a fault.
int release(void* address, bool pinned) {
  const Lock lock(mutex);
  const auto found = allocations.find(static_cast<char*>(address));
  if (found == allocations.end() || found->second.pinned != pinned) return kInvalidValue;
  if (!pinned) found->second.context->used -= found->second.size;
  allocations.erase(found);
  std::free(address);
  return kSuccess;
}

}  // namespace

extern "C" {

long simulator_count(const char* name) {
  const Lock lock(mutex);
  return calls[name].count;
}

// The call that comes after `skipped` more returns `result`.
void simulator_fail(const char* name, long skipped, int result) {
  const Lock lock(mutex);
  calls[name].failing = calls[name].count + skipped;
  calls[name].result = result;
}

int cuInit(unsigned) { return kSuccess; }

int cuGetErrorName(int result, const char** name) {
  *name = result == kOutOfMemory      ? "CUDA_ERROR_OUT_OF_MEMORY"
          : result == kIllegalAddress ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                      : nullptr;
  return *name == nullptr ? kInvalidValue : kSuccess;
}

int cuDeviceGetCount(int* count) {
  *count = kDevices;
  return kSuccess;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < kDevices ? kSuccess : kInvalidDevice;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
  *value = attribute == 75 ? 9 : 0;
  return attribute == 75 || attribute == 76 ? kSuccess : kInvalidValue;
}

int cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "Simulator", size);
  return kSuccess;
}

int cuDeviceTotalMem_v2(size_t* bytes, int) {
  *bytes = kMemory;
  return kSuccess;
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
  *context = contexts + device;
  if ((*context)->streams.empty()) (*context)->make_stream();
  return kSuccess;
}

int cuCtxPushCurrent_v2(Context* context) {
  stack.push_back(context);
  return kSuccess;
}

int cuCtxPopCurrent_v2(Context** context) {
  if ((*context = current()) == nullptr) return kInvalidContext;
  stack.pop_back();
  return kSuccess;
}

int cuCtxGetDevice(int* device) {
  ENTER();
  *device = static_cast<int>(current() - contexts);
  return kSuccess;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  thread_local int own = 0;
  std::swap(own, *mode);
  return kSuccess;
}

// The image is the library's path.
int cuModuleLoadData(Code** module, const char* image) {
  ENTER();
  void* const library = dlopen(image, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return kInvalidImage;
  *module = new Code{current(), library};
  return kSuccess;
}

int cuModuleGetFunction(Code** function, Code* module, const char* name) {
  ENTER();
  void* const kernel = dlsym(module->address, name);
  if (kernel == nullptr) return kNotFound;
  *function = new Code{module->context, kernel};
  return kSuccess;
}

int cuMemAlloc_v2(void** address, size_t size) {
  ENTER();
  return allocate(address, size, false);
}

int cuMemHostAlloc(void** address, size_t size, unsigned) {
  ENTER();
  return allocate(address, size, true);
}

int cuMemFree_v2(void* address) {
  ENTER();
  return release(address, false);
}

int cuMemFreeHost(void* address) {
  ENTER();
  return release(address, true);
}

// The kind of memory (2), or its device (9).
int cuPointerGetAttribute(int* value, int attribute, const void* address) {
  bool overruns = false;
  const Allocation* const found = holding(address, 0, overruns);
  if (found == nullptr || (attribute != 2 && attribute != 9)) return kInvalidValue;
  *value = attribute == 9 ? static_cast<int>(found->context - contexts) : found->pinned ? 1 : 2;
  return kSuccess;
}

int cuMemcpyAsync(void* to, const void* from, size_t size, Stream* stream) {
  ENTER();
  bool overruns = false;
  holding(to, size, overruns);
  holding(from, size, overruns);
  if (overruns) return kInvalidValue;
  return resolve(stream)->add([=] { std::memcpy(to, from, size); });
}

int cuMemsetD8Async(void* to, unsigned char value, size_t size, Stream* stream) {
  ENTER();
  return resolve(stream)->add([=] { std::memset(to, value, size); });
}

int cuLaunchKernel(Code* function, unsigned blocks, unsigned rows, unsigned layers,
                   unsigned threads, unsigned, unsigned, unsigned, Stream* stream,
                   void** parameters, void**) {
  ENTER();
  if (function->context != current() || resolve(stream)->context != current()) {
    return kInvalidHandle;
  }
  const hr::Launch launch = *static_cast<hr::Launch*>(parameters[0]);
  bool overruns = false;
  const Allocation* const work = holding(launch.work, launch.count * sizeof(hr::Work), overruns);
  if (work == nullptr || work->pinned || overruns) return kIllegalAddress;
  if (blocks == 0 || blocks > INT32_MAX || rows * layers != 1 || threads != hr::kThreads) {
    return kInvalidValue;
  }
  const auto kernel = reinterpret_cast<void (*)(const hr::Launch*, uint32_t)>(function->address);
  // From both ends, so that a kernel which relies on an order goes wrong.
  return resolve(stream)->add([=] {
    for (uint32_t i = 0; i < blocks; ++i) kernel(&launch, i % 2 == 1 ? i / 2 : blocks - 1 - i / 2);
  });
}

int cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* argument) {
  ENTER();
  return resolve(stream)->add([=] { function(argument); });
}

int cuStreamCreateWithPriority(Stream** stream, unsigned, int) {
  ENTER();
  *stream = current()->make_stream();
  return kSuccess;
}

int cuStreamSynchronize(Stream* stream) {
  ENTER();
  Event event{current(), false};
  event.record({resolve(stream)});
  event.last->wait();
  return kSuccess;
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  ENTER();
  return resolve(stream)->add([recording = event->last] { recording->wait(); });
}

int cuEventCreate(Event** event, unsigned flags) {
  ENTER();
  *event = new Event{current(), (flags & 2) == 0};
  return kSuccess;
}

int cuEventDestroy_v2(Event* event) {
  ENTER();
  delete event;
  return kSuccess;
}

int cuEventRecord(Event* event, Stream* stream) {
  ENTER();
  stream = resolve(stream);
  return stream->context == event->context ? event->record({stream}) : kInvalidHandle;
}

int cuCtxRecordEvent(Context* context, Event* event) {
  ENTER();
  Lock lock(mutex);
  const std::vector<Stream*> streams = context->streams;
  lock.unlock();
  return context == event->context ? event->record(streams) : kInvalidHandle;
}

int cuEventQuery(Event* event) {
  const Lock lock(mutex);
  return event->last->left == 0 ? kSuccess : kNotReady;
}

int cuEventSynchronize(Event* event) {
  event->last->wait();
  return enter(__func__);
}

int cuEventElapsedTime(float* ms, Event* begin, Event* end) {
  if (!begin->timed || !end->timed) return kInvalidHandle;
  if (cuEventQuery(begin) != kSuccess || cuEventQuery(end) != kSuccess) return kNotReady;
  *ms = std::chrono::duration<float, std::milli>(end->last->when - begin->last->when).count();
  return kSuccess;
}
}
