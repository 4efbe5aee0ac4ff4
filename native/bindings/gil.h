#pragma once

#include <Python.h>
#include <unistd.h>

namespace headrace::bindings {

// Lets go of the GIL while it lives. Python ends a daemon thread that asks for the GIL during
// shutdown by unwinding its stack, which aborts in a destructor, so such a thread is parked.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { retake(state_); }

 private:
  // Inlined into a noexcept function, its clean-up might never run.
  [[gnu::noinline]] static void retake(PyThreadState* state) {
    struct Parking {
      volatile bool unwinding = true;
      ~Parking() {
        while (unwinding) pause();
      }
    } parking;
    PyEval_RestoreThread(state);
    parking.unwinding = false;
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace headrace::bindings
