// The little that the runtime asks of the operating system.
#pragma once

#include <chrono>
#include <cstdint>

namespace headrace::runtime {

inline int64_t now_ns() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

int64_t thread_cpu_ns();

struct ThreadUsage {
  int64_t cpu_ns;
  int64_t waits;  // times that it gave up the processor; where that is not counted, it always grows
};
ThreadUsage thread_usage();

// As the system's tools show it.
int64_t thread_number();

// A forked child has its parent's locks but not its threads, so it must touch neither.
class Birthplace {
 public:
  Birthplace();
  bool forked() const;

 private:
  int forks_;
};

// Names the calling thread, keeps signals away from it, and pins it if `cpu` is not negative.
void set_up_thread(const char* name, int cpu = -1);

}  // namespace headrace::runtime
