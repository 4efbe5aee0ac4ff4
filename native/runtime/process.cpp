#include "runtime/process.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <csignal>

namespace headrace::runtime {
namespace {

std::atomic<int> forks{0};

}  // namespace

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
