// FLAC (RFC 9639) of up to 24 bits, which is how most speech is published.
#pragma once

#include <cstdint>

#include "core/arena.h"
#include "primitives/pcm.h"

namespace headrace::primitives {

// Fills `wave` for a whole file whose stated length is believable, and leaves it alone otherwise.
// Its offset is 0.
void probe_flac(Bytes file, Wave& wave);

// A file that `probe_flac` took, block by block.
class FlacBlocks {
 public:
  FlacBlocks(Bytes file, Arena& arena);

  int64_t channels() const { return channels_; }

  // `values` are interleaved, with their bits at the top, and last until the next call.
  Status next(std::span<const int32_t>& values);

 private:
  Bytes file_;
  int64_t at_ = 0, channels_ = 0, longest_ = 0, promised_ = 0, decoded_ = 0;
  int bits_ = 0;
  int32_t *planes_ = nullptr, *joined_ = nullptr;
};

// Reading past `size` gives zeros, and leaves `position` there for the caller to see.
struct FlacBits {
  const uint8_t* data;
  int64_t size;      // in bytes
  int64_t position;  // in bits
};

inline constexpr int kFlacHistory = 32;  // values that must be readable before a subframe's

// False if the subframe breaks the format's rules.
HR_PER_TARGET(bool read_subframe(FlacBits& in, int bits, int64_t count, int32_t* out))

// `stereo` is 0 for independent channels, or 1 to 3 for left and side, side and right, mid and
// side.
HR_PER_TARGET(void join_subframes(const int32_t* planes, int64_t pitch, int64_t channels,
                                  int stereo, int shift, int64_t count, int32_t* out))

}  // namespace headrace::primitives
