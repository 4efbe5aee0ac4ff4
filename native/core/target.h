// Which build of the kernels runs.
//
// Each *.simd.cpp is compiled once per target, with HR_TARGET naming the namespace to put its code
// in. All targets give the same bits.
#pragma once

#include <string_view>
#include <vector>

namespace headrace {

enum class Target { baseline, avx2, avx512, neon };

std::string_view name_of(Target target);

// Those that this processor runs, the fastest last.
std::vector<Target> available_targets();

Target active_target();

// False, and no change, if this processor cannot run `target`.
bool select_target(Target target);

}  // namespace headrace

// HR_PER_TARGET(void f(int)) declares f in each target's namespace; HR_DISPATCH(f) is the active
// one.
// clang-format off
#if defined(__x86_64__)
#define HR_PER_TARGET(...) \
  namespace baseline { __VA_ARGS__; } namespace avx2 { __VA_ARGS__; } namespace avx512 { __VA_ARGS__; }
#define HR_DISPATCH(name) \
  (active_target() == Target::avx512 ? avx512::name : active_target() == Target::avx2 ? avx2::name : baseline::name)
#elif defined(__aarch64__)
#define HR_PER_TARGET(...) namespace baseline { __VA_ARGS__; } namespace neon { __VA_ARGS__; }
#define HR_DISPATCH(name) (active_target() == Target::neon ? neon::name : baseline::name)
#else
#define HR_PER_TARGET(...) namespace baseline { __VA_ARGS__; }
#define HR_DISPATCH(name) (baseline::name)
#endif
// clang-format on
