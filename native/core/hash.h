// A fingerprint of all of a file's bytes, at the speed of the cache. Not cryptographic.
//
// Stored indexes depend on these bits.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "core/tensor.h"

namespace headrace {

// SplitMix64's finaliser: a bijection in which each input bit affects each output bit.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

inline constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Hash&) const = default;
};

HR_PER_TARGET(Hash hash_bytes(Bytes bytes))

inline Hash hash_of(Bytes bytes) { return HR_DISPATCH(hash_bytes)(bytes); }

}  // namespace headrace
