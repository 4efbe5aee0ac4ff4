#include "primitives/flac.h"

#include "core/simd.h"

namespace headrace::primitives::HR_TARGET {
namespace {

constexpr int kSure = 57;  // bits that `peek` gives at any position

HR_INLINE uint64_t peek(const FlacBits& in) {
  const int64_t byte = in.position >> 3;
  uint64_t word = 0;
  if (byte + 8 <= in.size) [[likely]] {
    __builtin_memcpy(&word, in.data + byte, 8);
  } else {
    for (int64_t at = byte; at < in.size; ++at) word |= uint64_t{in.data[at]} << 8 * (at - byte);
  }
  return __builtin_bswap64(word) << (in.position & 7);
}

// `count` is from 0 to 32.
HR_INLINE uint32_t take(FlacBits& in, int count) {
  const uint64_t word = peek(in);
  in.position += count;
  return static_cast<uint32_t>(word >> 32 >> (32 - count));
}

int32_t take_signed(FlacBits& in, int count) {
  return count == 0 ? 0 : static_cast<int32_t>(take(in, count) << (32 - count)) >> (32 - count);
}

HR_INLINE uint32_t take_unary(FlacBits& in) {
  uint32_t zeros = 0;
  while (peek(in) >> 32 == 0) {
    zeros += 32;
    in.position += 32;
    if (in.position > 8 * in.size) return zeros;
  }
  const int rest = __builtin_clzll(peek(in));
  in.position += rest + 1;
  return zeros + rest;
}

HR_INLINE int32_t unfold(uint32_t code) { return static_cast<int32_t>((code >> 1) ^ -(code & 1)); }

void read_rice(FlacBits& stream, int k, int64_t count, int32_t* __restrict out) {
  constexpr int kGroup = 3;  // codes from one load, which nearly always holds them
  FlacBits in = stream;
  for (int64_t i = 0; i < count;) {
    if (i + kGroup <= count) {
      uint64_t word = peek(in);
      int used = 0;
#pragma GCC unroll 3
      for (int j = 0; j < kGroup; ++j) {
        const int zeros = __builtin_clzll(word | 1), length = zeros + 1 + k;
        // The code's own stop bit counts as one of its zeros.
        const auto tail = static_cast<uint32_t>(word >> ((64 - length) & 63));
        out[i + j] = unfold(tail + (static_cast<uint32_t>(zeros - 1) << k));
        word <<= length & 63;
        used += length;
      }
      if (used <= kSure) [[likely]] {
        in.position += used;
        i += kGroup;
        continue;
      }
    }
    const uint32_t high = take_unary(in) << k;
    out[i++] = unfold(high | take(in, k));
  }
  stream = in;
}

bool read_residual(FlacBits& in, int order, int64_t count, int32_t* out) {
  const uint32_t method = take(in, 2);
  const int64_t parts = int64_t{1} << take(in, 4), length = count / parts;
  if (method > 1 || count % parts != 0 || length < order) return false;
  const int width = method == 0 ? 4 : 5;
  for (int64_t first = order, end = length; end <= count; first = end, end += length) {
    const int k = static_cast<int>(take(in, width));
    if (k != (1 << width) - 1) {
      read_rice(in, k, end - first, out + first);
      continue;
    }
    const int bits = static_cast<int>(take(in, 5));
    for (int64_t i = first; i < end; ++i) out[i] = take_signed(in, bits);
  }
  return true;
}

template <int kTaps>
void predict(const int64_t* __restrict weights, int shift, int64_t first, int64_t count,
             int32_t* __restrict values) {
  int32_t last = values[first - 1];
  for (int64_t i = first; i < count; ++i) {
    int64_t sum = 0;
#pragma GCC unroll 32
    for (int tap = kTaps - 1; tap > 0; --tap) {
      sum += weights[tap] * values[i - 1 - tap];
      asm("" : "+r"(sum));  // in this order, only the last product waits for the value before
    }
    values[i] = last = static_cast<int32_t>(values[i] + ((sum + weights[0] * last) >> shift));
  }
}

bool read_predicted(FlacBits& in, uint32_t kind, int bits, int64_t count, int32_t* out) {
  constexpr int64_t kFixed[5][4] = {{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};
  const bool fixed = kind < 32;
  const int order = static_cast<int>(kind) - (fixed ? 8 : 31);
  if (order < 0 || order > count || (fixed && order > 4)) return false;
  for (int i = 0; i < order; ++i) out[i] = take_signed(in, bits);
  const int precision = fixed ? 0 : static_cast<int>(take(in, 4)) + 1;
  const int shift = fixed ? 0 : take_signed(in, 5);
  int64_t weights[kFlacHistory] = {};
  for (int i = 0; i < order; ++i) {
    weights[i] = fixed ? kFixed[order][i] : take_signed(in, precision);
  }
  if (precision == 16 || shift < 0 || !read_residual(in, order, count, out)) return false;
  const auto run = order <= 4    ? predict<4>
                   : order <= 8  ? predict<8>
                   : order <= 12 ? predict<12>
                                 : predict<kFlacHistory>;
  run(weights, shift, order, count, out);
  return true;
}

HR_INLINE int32_t raised(int64_t value, int shift) {
  return static_cast<int32_t>(static_cast<uint32_t>(value) << shift);
}

}  // namespace

bool read_subframe(FlacBits& in, int bits, int64_t count, int32_t* out) {
  const uint32_t kind = take(in, 7);
  const int64_t wasted = take(in, 1) != 0 ? int64_t{take_unary(in)} + 1 : 0;
  if (kind >= 64 || wasted >= bits || wasted >= 32) return false;
  bits -= static_cast<int>(wasted);
  if (kind == 0) {
    const int32_t constant = take_signed(in, bits);
    for (int64_t i = 0; i < count; ++i) out[i] = constant;
  } else if (kind == 1) {
    for (int64_t i = 0; i < count; ++i) out[i] = take_signed(in, bits);
  } else if (!read_predicted(in, kind, bits, count, out)) {
    return false;
  }
  if (wasted > 0) {
    for (int64_t i = 0; i < count; ++i) out[i] = raised(out[i], static_cast<int>(wasted));
  }
  return true;
}

void join_subframes(const int32_t* __restrict planes, int64_t pitch, int64_t channels, int stereo,
                    int shift, int64_t count, int32_t* __restrict out) {
  if (channels == 1) {
    for (int64_t i = 0; i < count; ++i) out[i] = raised(planes[i], shift);
  } else if (stereo == 0) {
    for (int64_t channel = 0; channel < channels; ++channel, planes += pitch) {
      for (int64_t i = 0; i < count; ++i) out[i * channels + channel] = raised(planes[i], shift);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t a = planes[i], b = planes[pitch + i];
      const int64_t left = stereo == 1 ? a : a + (stereo == 2 ? b : (b + 1) >> 1);
      out[2 * i] = raised(left, shift);
      out[2 * i + 1] = raised(left - (stereo == 2 ? a : b), shift);
    }
  }
}

}  // namespace headrace::primitives::HR_TARGET
