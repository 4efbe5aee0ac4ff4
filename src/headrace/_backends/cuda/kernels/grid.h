// All that differs between a GPU and the host, where the tests run the same kernels.
//
// A kernel is `void name(const Descriptor&, const Block&)`, followed by HR_ENTRY. Its body runs
// once for each block on the host, and once for each thread on a GPU. So outside `each`, `spread`
// and `alone` it must write nothing but local variables, and inside them no local variable from
// outside that is not HR_SHARED. Blocks of one launch cannot wait for one another.
#pragma once

#include "descriptors/launch.h"

#if defined(__CUDACC_RTC__)
#define HR_INLINE __forceinline__
#define HR_SHARED __shared__
#define HR_UNROLL _Pragma("unroll")
#define HR_ENTRY(name)                                                                      \
  extern "C" __global__ void __launch_bounds__(hr::kThreads) hr_##name(hr::Launch launch) { \
    hr::enter<name>(launch, blockIdx.x, name);                                              \
  }
#else
#define HR_INLINE inline
#define HR_SHARED
#define HR_UNROLL
#define HR_ENTRY(name)                                                  \
  extern "C" void hr_##name(const hr::Launch* launch, uint32_t block) { \
    hr::enter<name>(*launch, block, name);                              \
  }
#endif

namespace hr {

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

// The atomic operations take 32-bit integers and `unsigned long long`, and return the old value.
#if defined(__CUDACC_RTC__)
HR_INLINE float from_half(uint16_t bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
HR_INLINE uint16_t to_half(float x) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
template <class T>
HR_INLINE T atomic_add(T* at, T value) {
  return atomicAdd(at, value);
}
template <class T>
HR_INLINE T atomic_min(T* at, T value) {
  return atomicMin(at, value);
}
template <class T>
HR_INLINE T atomic_max(T* at, T value) {
  return atomicMax(at, value);
}
template <class T>
HR_INLINE T atomic_swap_if(T* at, T expected, T value) {
  return atomicCAS(at, expected, value);
}
#else
inline float from_half(uint16_t bits) { return bit_cast<_Float16>(bits); }
inline uint16_t to_half(float x) { return bit_cast<uint16_t>(static_cast<_Float16>(x)); }
template <class T>
T replace(T* at, T value) {
  static_assert(kSame<T, int32_t> || kSame<T, uint32_t> || kSame<T, unsigned long long>);
  const T old = *at;
  *at = value;
  return old;
}
template <class T>
T atomic_add(T* at, T value) {
  return replace<T>(at, *at + value);
}
template <class T>
T atomic_min(T* at, T value) {
  return replace(at, min(*at, value));
}
template <class T>
T atomic_max(T* at, T value) {
  return replace(at, max(*at, value));
}
template <class T>
T atomic_swap_if(T* at, T expected, T value) {
  return replace(at, *at == expected ? value : *at);
}
#endif

// One of the blocks that work on a sample. There may be fewer than were asked for.
struct Block {
  uint32_t index;
  uint32_t count;
  Outcome* outcome;
  int32_t ordinal;
  int32_t turn;  // which of its step's launches this is

  // `body(thread)` for each of kThreads, in any order. All have finished when it returns.
  template <class Body>
  HR_INLINE void each(Body body) const {
#if defined(__CUDACC_RTC__)
    __syncthreads();  // the others may still be reading what this overwrites
    body(static_cast<int>(threadIdx.x));
    __syncthreads();
#else
    any_order(body);
#endif
  }

  // `body()` on one thread.
  template <class Body>
  HR_INLINE void alone(Body body) const {
    each([&](int thread) {
      if (thread == 0) body();
    });
  }

  // `body(i)` for each i below `items`, shared out among all the sample's threads. Nothing waits.
  template <class Body>
  HR_INLINE void spread(int64_t items, Body body) const {
    any_order([&](int thread) {
      const int64_t step = int64_t{count} * kThreads;
      for (int64_t i = int64_t{index} * kThreads + thread; i < items; i += step) body(i);
    });
  }

  // Fails the sample, whose later launches are left out. The kernel itself goes on.
  void fail(int fault, double a = 0, double b = 0, double c = 0, double d = 0) const {
    if (atomic_swap_if(&outcome->launch, 0, ordinal) != 0) return;
    outcome->fault = fault;
    const double numbers[Outcome::kNumbers] = {a, b, c, d};
    for (int i = 0; i < Outcome::kNumbers; ++i) outcome->numbers[i] = numbers[i];
  }

 private:
  template <class Body>
  HR_INLINE void any_order(Body body) const {
#if defined(__CUDACC_RTC__)
    body(static_cast<int>(threadIdx.x));
#else
    // Scrambled, so that a kernel which relies on an order goes wrong.
    for (uint32_t i = 0; i < kThreads; ++i) body(static_cast<int>((i * 37 + index + 5) % kThreads));
#endif
  }
};

template <auto kKernel, class Descriptor>
HR_INLINE void enter(const Launch& launch, uint32_t block,
                     void (& /*kernel*/)(const Descriptor&, const Block&)) {
  uint32_t low = 0;
  for (uint32_t high = launch.count; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    if (launch.work[middle].first_block <= block) {
      low = middle;
    } else {
      high = middle;
    }
  }
  const Work& work = launch.work[low];
  Outcome* const outcome = launch.outcomes + work.row;
  // A failure in this very launch must not part a block's threads.
  if (const int32_t failed = outcome->launch; failed != 0 && failed != launch.ordinal) return;
  kKernel(*static_cast<const Descriptor*>(work.descriptor),
          Block{block - work.first_block, work.blocks, outcome, launch.ordinal, launch.turn});
}

}  // namespace hr
