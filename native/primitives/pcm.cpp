// Turns stored sound into floats or integers at full scale.
#include "primitives/pcm.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/call.h"
#include "primitives/flac.h"

namespace headrace::primitives {
namespace {

// The stored bits stay at the top, so a narrower type loses the lowest.
template <class T>
void shift_integers(const uint8_t* in, Coding coding, int64_t count, T* out) {
  const auto each = [&](auto top_aligned) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = static_cast<T>(top_aligned(i) >> (32 - 8 * sizeof(T)));
    }
  };
  const auto bits = [in](int64_t at, int shift) { return uint32_t{in[at]} << shift; };
  if (size_of(coding) == sizeof(T)) {
    std::memcpy(out, in, count * sizeof(T));
  } else if (coding == Coding::u8) {
    each([&](int64_t i) { return bits(i, 24) ^ 0x80000000U; });
  } else if (coding == Coding::i16) {
    each([&](int64_t i) { return bits(2 * i, 16) | bits(2 * i + 1, 24); });
  } else if (coding == Coding::i24) {
    each([&](int64_t i) { return bits(3 * i, 8) | bits(3 * i + 1, 16) | bits(3 * i + 2, 24); });
  } else {
    each([&](int64_t i) { return bits(4 * i + 2, 16) | bits(4 * i + 3, 24); });
  }
}

template <class T>
void round_to_integers(const float* in, int64_t count, T* out) {
  constexpr double kTop = std::numeric_limits<T>::max();
  for (int64_t i = 0; i < count; ++i) {
    const double value = std::isnan(in[i]) ? 0 : std::clamp(in[i] * kTop, -kTop - 1, kTop);
    out[i] = static_cast<T>(value + std::copysign(0.5, value));
  }
}

// Fills `out`, which is [frames][channels] or for their average [frames], run by run.
class Writer {
 public:
  Writer(const Tensor& out, int64_t channels, Arena& arena)
      : out_(out),
        channels_(channels),
        kept_(out.count() / out.shape[0]),
        block_(std::max<int64_t>(2048 / channels, 1)),
        apart_(arena.allocate<float>(block_ * channels)),
        unrounded_(arena.allocate<float>(block_ * kept_)) {}

  int64_t room() const { return out_.shape[0] - written_; }

  void add(const uint8_t* stored, Coding coding, int64_t frames) {
    for (int64_t first = 0; first < frames; first += block_) {
      const int64_t run = std::min(block_, frames - first);
      convert(stored + first * channels_ * size_of(coding), coding, run);
      written_ += run;
    }
  }

 private:
  void convert(const uint8_t* stored, Coding coding, int64_t frames) {
    const int64_t at = written_ * kept_, count = frames * kept_;
    const DType type = out_.dtype;
    const bool floats = type == DType::f32, mixed = kept_ != channels_;
    if (!floats && !mixed && coding < Coding::f32) {
      if (type == DType::i16) shift_integers(stored, coding, count, out_.as<int16_t>() + at);
      if (type == DType::i32) shift_integers(stored, coding, count, out_.as<int32_t>() + at);
      return;
    }
    float* real = floats ? out_.as<float>() + at : unrounded_;
    HR_DISPATCH(pcm_to_floats)(stored, coding, frames * channels_, mixed ? apart_ : real);
    if (mixed) HR_DISPATCH(average_channels)(apart_, frames, channels_, real);
    if (type == DType::i16) round_to_integers(real, count, out_.as<int16_t>() + at);
    if (type == DType::i32) round_to_integers(real, count, out_.as<int32_t>() + at);
  }

  const Tensor& out_;
  int64_t channels_, kept_;
  int64_t block_;  // frames that stay in the first cache
  float *apart_, *unrounded_;
  int64_t written_ = 0;
};

// In: bytes. Numbers: where in them the sound starts, its coding, and its channels.
Status unpack_pcm(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "unpack_pcm's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t offset = call.whole(0), code = call.whole(1), channels = call.whole(2);
  require(code > 0 && code <= static_cast<int>(Coding::flac) && channels > 0 && channels <= 65535,
          "unpack_pcm's coding");
  const auto coding = static_cast<Coding>(code);
  require(out.dtype == DType::f32 || out.dtype == DType::i16 || out.dtype == DType::i32,
          "unpack_pcm's type");
  require(out.rank == 1 || (out.rank == 2 && out.shape[1] == channels), "unpack_pcm's shape");
  require(offset >= 0 && offset <= in.count(), "unpack_pcm's offset");
  const Bytes stored(in.data + offset, in.count() - offset);

  Writer writer(out, channels, call.arena);
  if (coding != Coding::flac) {
    require(writer.room() <= std::ssize(stored) / (channels * size_of(coding)), "the sound's size");
    writer.add(stored.data(), coding, writer.room());
    return {};
  }
  FlacBlocks blocks(stored, call.arena);
  require(blocks.channels() == channels, "the sound's channels");
  while (writer.room() > 0) {
    std::span<const int32_t> values;
    if (Status status = blocks.next(values); !status.ok()) return status;
    const int64_t frames = std::min(std::ssize(values) / channels, writer.room());
    writer.add(reinterpret_cast<const uint8_t*>(values.data()), Coding::i32, frames);
  }
  return {};
}
HR_KERNEL(unpack_pcm);

}  // namespace
}  // namespace headrace::primitives
