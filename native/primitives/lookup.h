// Tables that bytes index.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// `tables` has 256 entries of `size` bytes for each of the `channels`, which `in` interleaves.
// `cold` is as in Call.
void look_up_bytes(const uint8_t* in, const uint8_t* tables, int64_t size, int64_t channels,
                   uint8_t* out, int64_t count, bool cold = false);

// Takes about as long as vector loops that store this many bytes for each element.
int64_t lookup_cost(int64_t size);

}  // namespace headrace::primitives

namespace headrace {
// The same for entries of one byte. Returns how many elements it did: a multiple of `channels`.
HR_PER_TARGET(int64_t permute_bytes(const uint8_t* in, const uint8_t* tables, int64_t channels,
                                    uint8_t* out, int64_t count))
// And for one table with entries of four bytes. To stream, `out` must start a cache line.
HR_PER_TARGET(int64_t permute_words(const uint8_t* in, const uint8_t* table, uint8_t* out,
                                    int64_t count, bool streams))
}  // namespace headrace
