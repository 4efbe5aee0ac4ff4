// A fingerprint of all of a file's bytes, at the speed of the cache. Not cryptographic.
//
// Stored indexes depend on these bits.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "core/tensor.h"
#include "shared/draws.h"

namespace headrace {

using hr::kGolden, hr::mix;

struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Hash&) const = default;
};

HR_PER_TARGET(Hash hash_bytes(Bytes bytes))

inline Hash hash_of(Bytes bytes) { return HR_DISPATCH(hash_bytes)(bytes); }

}  // namespace headrace
