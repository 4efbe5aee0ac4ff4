// Looks bytes up in tables of 256 bytes, on the targets whose shuffles reach that far.
#include "primitives/lookup.h"

#include "core/simd.h"

namespace headrace::HR_TARGET {

#if defined(HR_AVX512) || defined(HR_NEON)
namespace {

HR_INLINE U8 entries(const uint8_t* table, U8 index) {
#if defined(HR_AVX512)
  const auto half = [&](const uint8_t* from) {
    return _mm512_permutex2var_epi8(load<Raw>(from), Raw(index), load<Raw>(from + 64));
  };
  return U8(
      _mm512_mask_blend_epi8(_mm512_movepi8_mask(Raw(index)), half(table), half(table + 128)));
#else
  uint8x16_t found = vdupq_n_u8(0);
  for (int first = 0; first < 256; first += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), uint8x16_t(index - uint8_t(first)));
  }
  return U8(found);
#endif
}

// Takes as many vectors at a time as there are channels, so that each lane keeps its channel.
template <int kChannels>
int64_t permute(const uint8_t* __restrict in, const uint8_t* __restrict tables,
                uint8_t* __restrict out, int64_t count) {
  constexpr int64_t kStep = kChannels * kVectorBytes;
  uint8_t channel_of[kStep];
  for (int i = 0; i < kStep; ++i) channel_of[i] = i % kChannels;
  int64_t done = 0;
  for (; done + kStep <= count; done += kStep) {
    for (int at = 0; at < kStep; at += kVectorBytes) {
      const U8 index = load<U8>(in + done + at);
      U8 found = entries(tables, index);
      for (uint8_t channel = 1; channel < kChannels; ++channel) {
        const U8 own = entries(tables + 256 * channel, index);
        found = load<U8>(channel_of + at) == channel ? own : found;
      }
      store(out + done + at, found);
    }
  }
  return done;
}

}  // namespace

int64_t permute_bytes(const uint8_t* in, const uint8_t* tables, int64_t channels, uint8_t* out,
                      int64_t count) {
  if (channels == 1) return permute<1>(in, tables, out, count);
  if (channels == 2) return permute<2>(in, tables, out, count);
  if (channels == 3) return permute<3>(in, tables, out, count);
  return channels == 4 ? permute<4>(in, tables, out, count) : 0;
}
#else
int64_t permute_bytes(const uint8_t* /*in*/, const uint8_t* /*tables*/, int64_t /*channels*/,
                      uint8_t* /*out*/, int64_t /*count*/) {
  return 0;
}
#endif

}  // namespace headrace::HR_TARGET
