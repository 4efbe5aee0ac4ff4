// One GPU's primary context, which the frameworks use too, and events in it.
#pragma once

#include <memory>
#include <string>

#include "cuda/driver.h"
#include "runtime/process.h"

namespace headrace::cuda {

class Context {
 public:
  Context(const Driver& loaded, int ordinal);

  // Lets this thread call the driver, and leaves its current device as it was.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Driver& driver_;
    bool pushed_;
    int capture_mode_;
  };

  // Calls that take no scope of their own need one.
  Stream make_stream() const;

  const Driver driver;
  const runtime::Birthplace birthplace{};  // a context does not survive a fork
  ContextHandle handle = nullptr;
  std::string name;
  int capability = 0;  // 90 for 9.0
  size_t memory = 0;
};

// All of its functions need a Context::Scope, the destructor too.
class Event {
 public:
  // After the work that `stream` has now.
  Event(const Context& context, Stream stream, bool timed = false);
  // After the work that all streams have now.
  explicit Event(const Context& context);

  // An error counts as having passed: nothing runs in the context after one.
  bool passed() const { return driver().event_query(handle_.get()) != kNotReady; }
  void wait() const;
  void hold_back(Stream stream) const;
  int64_t ns_since(const Event& earlier) const;

 private:
  struct Destroy {
    const Driver* driver;
    void operator()(EventHandle handle) const { driver->event_destroy(handle); }
  };

  const Driver& driver() const { return *handle_.get_deleter().driver; }

  std::unique_ptr<OpaqueEvent, Destroy> handle_;
};

}  // namespace headrace::cuda
