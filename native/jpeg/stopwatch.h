// Adds the time that a scope takes to one field of a Timing, if there is one.
#pragma once

#include <chrono>
#include <cstdint>

#include "jpeg/jpeg.h"

namespace headrace::jpeg {

class Stopwatch {
 public:
  Stopwatch(Timing* timing, int64_t Timing::* field)
      : total_(timing ? &(timing->*field) : nullptr), start_(timing ? now() : 0) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (total_ != nullptr) *total_ += now() - start_;
  }

 private:
  static int64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  int64_t* total_;
  int64_t start_;
};

}  // namespace headrace::jpeg
