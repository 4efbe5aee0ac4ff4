#include "cuda/context.h"

#include <array>

namespace headrace::cuda {
namespace {

constexpr int kMajorCapability = 75, kMinorCapability = 76;  // attributes
constexpr int kRelaxedCapture = 2;
constexpr unsigned kNonBlockingStream = 1;
constexpr int kHighPriority = -1;
constexpr unsigned kSleepingEvent = 1, kUntimedEvent = 2;

EventHandle create_event(const Driver& driver, bool timed) {
  EventHandle event = nullptr;
  driver.check(driver.event_create(&event, kSleepingEvent | (timed ? 0 : kUntimedEvent)),
               "making an event");
  return event;
}

}  // namespace

Context::Context(const Driver& loaded, int ordinal) : driver(loaded) {
  int device = 0, major = 0, minor = 0;
  std::array<char, 256> text{};
  const char* const doing = "opening the GPU";
  driver.check(driver.device_get(&device, ordinal), doing);
  driver.check(driver.device_attribute(&major, kMajorCapability, device), doing);
  driver.check(driver.device_attribute(&minor, kMinorCapability, device), doing);
  driver.check(driver.device_name(text.data(), text.size() - 1, device), doing);
  driver.check(driver.device_memory(&memory, device), doing);
  driver.check(driver.context_retain(&handle, device), doing);
  name = text.data();
  capability = 10 * major + minor;
}

// While any thread captures a CUDA graph, allocating or asking about an event would spoil that
// capture, unless this thread's mode is relaxed. If pushing fails, so do the calls that follow.
Context::Scope::Scope(const Context& context)
    : driver_(context.driver),
      pushed_(driver_.context_push(context.handle) == kSuccess),
      capture_mode_(kRelaxedCapture) {
  driver_.exchange_capture_mode(&capture_mode_);
}

Context::Scope::~Scope() {
  driver_.exchange_capture_mode(&capture_mode_);
  ContextHandle popped = nullptr;
  if (pushed_) driver_.context_pop(&popped);
}

// Our kernels are short, and a model's should not keep them waiting.
Stream Context::make_stream() const {
  const Scope scope(*this);
  Stream stream = nullptr;
  driver.check(driver.stream_create(&stream, kNonBlockingStream, kHighPriority), "making a stream");
  return stream;
}

Event::Event(const Context& context, Stream stream, bool timed)
    : handle_(create_event(context.driver, timed), {&context.driver}) {
  driver().check(driver().event_record(handle_.get(), stream), "recording an event");
}

Event::Event(const Context& context)
    : handle_(create_event(context.driver, false), {&context.driver}) {
  driver().check(driver().context_record(context.handle, handle_.get()), "recording an event");
}

void Event::wait() const { driver().check(driver().event_wait(handle_.get()), "the GPU's work"); }

void Event::hold_back(Stream stream) const {
  driver().check(driver().stream_wait(stream, handle_.get(), 0), "ordering two streams");
}

int64_t Event::ns_since(const Event& earlier) const {
  float ms = 0;
  driver().check(driver().event_elapsed(&ms, earlier.handle_.get(), handle_.get()), "timing");
  return static_cast<int64_t>(ms * 1e6);
}

}  // namespace headrace::cuda
