#include "core/target.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace headrace {
namespace {

std::atomic<Target>& active() {
  static std::atomic<Target> target{available_targets().back()};
  return target;
}

}  // namespace

std::string_view name_of(Target target) {
  constexpr std::array<std::string_view, 4> kNames{"baseline", "avx2", "avx512", "neon"};
  return kNames[static_cast<size_t>(target)];
}

std::vector<Target> available_targets() {
  std::vector<Target> targets{Target::baseline};
#if defined(__x86_64__)
  // These mirror the flags in CMakeLists.txt. Every processor with AVX2 and BMI2 also has F16C,
  // LZCNT and MOVBE, which not every compiler can ask about.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return targets;
  targets.push_back(Target::avx2);
  // VBMI2 means Ice Lake, Zen 4 or later: earlier ones slow their clock for 512-bit code.
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni")) {
    targets.push_back(Target::avx512);
  }
#elif defined(__aarch64__)
  targets.push_back(Target::neon);
#endif
  return targets;
}

Target active_target() { return active().load(std::memory_order_relaxed); }

bool select_target(Target target) {
  const std::vector<Target> targets = available_targets();
  if (std::find(targets.begin(), targets.end(), target) == targets.end()) return false;
  active().store(target);
  return true;
}

}  // namespace headrace
