// Uncompressed sound: where a WAV file keeps it, and how it becomes numbers.
#pragma once

#include <cstdint>

#include "core/status.h"
#include "core/target.h"
#include "core/tensor.h"

namespace headrace::primitives {

// Little-endian values, or a whole FLAC file. The numbers are as in _codecs/sound/base.py.
enum class Coding : uint8_t { other, u8, i16, i24, i32, f32, f64, flac };

constexpr int64_t size_of(Coding coding) {
  constexpr std::array<int64_t, 8> kSizes{0, 1, 2, 3, 4, 4, 8, 0};
  return kSizes[static_cast<size_t>(coding)];
}

struct Wave {
  Coding coding = Coding::other;  // which leaves the file to a library
  int64_t offset = 0, frames = 0, channels = 0, rate = 0;
};

// `start` is the beginning of a file of `file_size` bytes, or all of it. Whatever is not a WAV file
// with its sound's header within `start` passes as Coding::other.
Status probe_wave(Bytes start, int64_t file_size, Wave& wave);

// Full scale becomes 1. `in` need not be aligned.
HR_PER_TARGET(void pcm_to_floats(const uint8_t* in, Coding coding, int64_t count, float* out))

HR_PER_TARGET(void average_channels(const float* in, int64_t frames, int64_t channels, float* out))

}  // namespace headrace::primitives
