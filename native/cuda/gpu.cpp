#include "cuda/gpu.h"

#include <thread>

namespace headrace::cuda {

Gpu::Gpu(const Driver& driver, int ordinal) : context(driver, ordinal) {
  std::thread(&Gpu::watch, this).detach();
}

Module Gpu::load(const void* image) const {
  const Context::Scope scope(context);
  Module module = nullptr;
  context.driver.check(context.driver.module_load(&module, image), "loading kernels");
  return module;
}

Function Gpu::find(Module module, const std::string& name) const {
  const Context::Scope scope(context);
  Function function = nullptr;
  const Result result = context.driver.module_function(&function, module, ("hr_" + name).c_str());
  return result == kSuccess ? function : nullptr;
}

void Gpu::adopt_builtins(Module module) {
  for (size_t i = 0; i < builtins_.size(); ++i) {
    if (const Function function = find(module, kBuiltinNames[i])) builtins_[i] = function;
  }
}

Function Gpu::builtin(Builtin kernel) const {
  const Function function = builtins_[static_cast<size_t>(kernel)];
  if (function == nullptr) throw std::logic_error("a kernel is not loaded");
  return function;
}

void Gpu::run(const std::function<void(Stream)>& enqueue, std::function<void(Finish)> finished) {
  const Context::Scope scope(context);
  const std::lock_guard turn(launching_);
  const Stream stream = streams_[turn_++ % streams_.size()];
  Running work{{}, {}, {}, std::move(finished)};
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (work.error.empty()) work.error = error.what();
    }
  };
  attempt([&] {
    work.begin.emplace(context, stream, true);
    enqueue(stream);
  });
  // Whatever did get onto the stream must end before its memory is let go.
  attempt([&] { work.end.emplace(context, stream, true); });
  {
    const std::lock_guard lock(mutex_);
    running_.push_back(std::move(work));
  }
  wake_.notify_one();
}

void Gpu::watch() {
  runtime::set_up_thread("headrace-gpu");
  const Context::Scope scope(context);
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return !running_.empty(); });
    Running work = std::move(running_.front());
    running_.pop_front();
    lock.unlock();
    Finish finish{std::move(work.error)};
    try {
      if (work.end) work.end->wait();
      if (work.begin && work.end) finish.ns = work.end->ns_since(*work.begin);
    } catch (const Error& error) {
      if (finish.error.empty()) finish.error = error.what();
    }
    work.begin.reset();
    work.end.reset();
    work.finished(std::move(finish));
  }
}

void Gpu::copy(std::span<const Piece> pieces, std::optional<Stream> after) const {
  const Context::Scope scope(context);
  const Driver& driver = context.driver;
  if (after) Event(context, *after).hold_back(copy_stream);
  Result result = kSuccess;
  for (const auto& [to, from, size] : pieces) {
    if (size > 0 && result == kSuccess) result = driver.copy(to, from, size, copy_stream);
  }
  Event(context, copy_stream).wait();
  driver.check(result, "copying");
}

}  // namespace headrace::cuda
