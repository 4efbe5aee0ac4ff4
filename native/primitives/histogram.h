// How often each level occurs.
#pragma once

#include <array>
#include <cstdint>

namespace headrace::primitives {

using Histogram = std::array<int64_t, 256>;

// Adds `size` bytes to `histograms`, of which each of the interleaved `channels` has one.
void count_levels(const uint8_t* from, int64_t size, int64_t channels, Histogram* histograms);

}  // namespace headrace::primitives
