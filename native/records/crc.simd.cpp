#include "records/crc.h"

#include <cstring>

#if defined(__SSE4_2__)
#include <nmmintrin.h>
#elif defined(HR_NEON)
#include <sys/auxv.h>
#endif

namespace headrace::records::HR_TARGET {
namespace {

constexpr size_t kStripe = 1024;

// Polynomials are reflected: the top bit is the constant term.
constexpr uint32_t times_x(uint32_t value, size_t power) {
  while (power-- > 0) value = (value >> 1) ^ ((value & 1) != 0 ? 0x82F63B78 : 0);
  return value;
}

// What each byte of a state becomes after some bytes of zeros.
template <size_t kBytes>
struct Advance {
  uint32_t table[kBytes][256]{};

  constexpr explicit Advance(size_t zeros) {
    uint32_t single = times_x(1, 8 * (zeros - kBytes) + 1);
    for (size_t bit = 8 * kBytes; bit-- > 0; single = times_x(single, 1)) {
      table[bit / 8][1 << bit % 8] = single;
    }
    for (auto& row : table) {
      for (int byte = 1; byte < 256; ++byte) {
        if (const int low = byte & -byte; low != byte) row[byte] = row[low] ^ row[byte ^ low];
      }
    }
  }

  uint32_t operator()(uint64_t state) const {
    uint32_t sum = 0;
    for (size_t i = 0; i < kBytes; ++i) sum ^= table[i][(state >> 8 * i) & 0xFF];
    return sum;
  }
};

constexpr Advance<8> kWord(8);
constexpr Advance<4> kPastStripe(kStripe);

// One step waits for the last, so three stripes go side by side and are then joined.
template <class Step>
uint32_t run(Bytes bytes, Step step) {
  const auto word = [&](size_t at) {
    uint64_t value;
    std::memcpy(&value, bytes.data() + at, 8);
    return value;
  };
  uint32_t state = ~0U;
  size_t at = 0;
  for (; bytes.size() - at >= 3 * kStripe; at += 3 * kStripe) {
    uint64_t first = state, second = 0, third = 0;
    for (size_t i = at; i < at + kStripe; i += 8) {
      first = step(first, word(i));
      second = step(second, word(i + kStripe));
      third = step(third, word(i + 2 * kStripe));
    }
    state = kPastStripe(kPastStripe(first) ^ second) ^ third;
  }
  for (; bytes.size() - at >= 8; at += 8) state = step(state, word(at));
  for (; at < bytes.size(); ++at) state = (state >> 8) ^ kWord.table[7][(state ^ bytes[at]) & 0xFF];
  return ~state;
}

}  // namespace

uint32_t crc32c(Bytes bytes) {
#if defined(__SSE4_2__)
  return run(bytes, [](uint64_t state, uint64_t word) { return _mm_crc32_u64(state, word); });
#else
#if defined(HR_NEON)
  // The instruction is optional in ARMv8.0.
  static const bool present = (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
  if (present) {
    return run(bytes, [](uint64_t state, uint64_t word) {
      asm(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
      return state;
    });
  }
#endif
  return run(bytes, [](uint64_t state, uint64_t word) { return kWord(state ^ word); });
#endif
}

}  // namespace headrace::records::HR_TARGET
