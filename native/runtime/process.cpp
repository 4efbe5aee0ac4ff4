#include "runtime/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace headrace::runtime {
namespace {

std::atomic<int> forks{0};

}  // namespace

int64_t thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

ThreadUsage thread_usage() {
#if defined(RUSAGE_THREAD)
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {thread_cpu_ns(), usage.ru_nvcsw};
#else
  return {thread_cpu_ns(), now_ns()};
#endif
}

int64_t thread_number() {
#if defined(__linux__)
  thread_local const int64_t number = syscall(SYS_gettid);
  return number;
#else
  uint64_t number = 0;
  pthread_threadid_np(nullptr, &number);
  return static_cast<int64_t>(number);
#endif
}

Birthplace::Birthplace() : forks_(forks.load()) {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

bool Birthplace::forked() const { return forks_ != forks.load(std::memory_order_relaxed); }

void set_up_thread(const char* name, [[maybe_unused]] int cpu) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGCHLD}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
#if defined(__linux__)
  pthread_setname_np(pthread_self(), name);
  if (cpu >= 0 && cpu < CPU_SETSIZE) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    pthread_setaffinity_np(pthread_self(), sizeof(set), &set);
  }
#else
  pthread_setname_np(name);
#endif
}

}  // namespace headrace::runtime
