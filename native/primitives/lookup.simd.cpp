// Looks bytes up in tables of 256 bytes, on the targets whose shuffles reach that far.
#include "primitives/lookup.h"

#include "kernels/loops.h"
#include "kernels/vectors.h"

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
      for (uint8_t channel = 1; channel < uint8_t{kChannels}; ++channel) {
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
#elif defined(HR_AVX2)
namespace {

// A shuffle gives zero for a negative index. So as 16 is taken off again and again, an index
// collects the differences between the sixteenths of its half of the table, up to its own.
class Steps {
 public:
  void set(const uint8_t* table) {
    const auto part = [&](int at) { return load_lanes<U8>([&](int) { return table + 16 * at; }); };
    for (int i = 0; i < 16; ++i) step_[i] = i % 8 != 0 ? part(i) ^ part(i - 1) : part(i);
  }

  // `count` is a whole number of vectors.
  void apply(const uint8_t* in, uint8_t* out, int64_t count) const {
    for (int64_t at = 0; at < count; at += kVectorBytes) {
      const U8 bytes = load<U8>(in + at);
      U8 index = bytes & 127, low{}, high{};
      for (int i = 0; i < 8; ++i, index -= 16) {
        low ^= shuffle_bytes(step_[i], index);
        high ^= shuffle_bytes(step_[8 + i], index);
      }
      store(out + at, _mm256_blendv_epi8(Raw(low), Raw(high), Raw(bytes)));
    }
  }

 private:
  U8 step_[16];
};

}  // namespace

// That costs too much to do for every channel in every lane, so pixels are split into planes.
int64_t permute_bytes(const uint8_t* in, const uint8_t* tables, int64_t channels, uint8_t* out,
                      int64_t count) {
  const int64_t pixels = count / channels / kVectorBytes * kVectorBytes;
  if (channels > kernels::kMaxChannels || pixels == 0) return 0;
  Steps steps[kernels::kMaxChannels];
  for (int64_t c = 0; c < channels; ++c) steps[c].set(tables + 256 * c);
  if (channels == 1) {
    steps[0].apply(in, out, pixels);
    return pixels;
  }
  constexpr int64_t kChunk = 1024 + 64;  // no power of two, so that planes share no cache sets
  alignas(64) uint8_t planes[kernels::kMaxChannels][kChunk];
  const kernels::WritablePlanes to{{planes[0], planes[1], planes[2], planes[3]}};
  const kernels::Planes from{{planes[0], planes[1], planes[2], planes[3]}};
  for (int64_t x = 0; x < pixels; x += kChunk) {
    const kernels::Extent extent{1, std::min(kChunk, pixels - x)};
    kByteLoops.split[channels - 1](in + x * channels, 0, to, extent);
    for (int64_t c = 0; c < channels; ++c) steps[c].apply(planes[c], planes[c], extent.columns);
    kByteLoops.merge[channels - 1](from, out + x * channels, 0, extent);
  }
  return pixels * channels;
}
#else
int64_t permute_bytes(const uint8_t* /*in*/, const uint8_t* /*tables*/, int64_t /*channels*/,
                      uint8_t* /*out*/, int64_t /*count*/) {
  return 0;
}
#endif

#if defined(HR_AVX512) || defined(HR_NEON)
int64_t permute_words(const uint8_t* in, const uint8_t* table, uint8_t* out, int64_t count,
                      bool streams) {
  // Each byte of an entry has a table of its own, and zips put the four together again.
  uint8_t planes[4][256];
  for (int entry = 0; entry < 256; ++entry) {
    for (int byte = 0; byte < 4; ++byte) planes[byte][entry] = table[4 * entry + byte];
  }
  int64_t done = 0;
  for (; done + kVectorBytes <= count; done += kVectorBytes) {
    U8 index = load<U8>(in + done);
#if defined(HR_AVX512)
    // Zips work within lanes, so each lane gets the indices of its part of each result.
    const I32 indices = I32(index);
    index = U8(__builtin_shufflevector(indices, indices, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3,
                                       7, 11, 15));
#endif
    const U8 a = entries(planes[0], index), b = entries(planes[1], index);
    const U8 c = entries(planes[2], index), d = entries(planes[3], index);
    const U16 ab[] = {U16(zip<false>(a, b)), U16(zip<true>(a, b))};
    const U16 cd[] = {U16(zip<false>(c, d)), U16(zip<true>(c, d))};
    const U16 words[] = {zip<false>(ab[0], cd[0]), zip<true>(ab[0], cd[0]),
                         zip<false>(ab[1], cd[1]), zip<true>(ab[1], cd[1])};
    for (int64_t i = 0; i < 4; ++i) {
      uint8_t* const to = out + 4 * done + i * kVectorBytes;
      streams ? stream(to, words[i]) : store(to, words[i]);
    }
  }
  return done;
}
#else
int64_t permute_words(const uint8_t* /*in*/, const uint8_t* /*table*/, uint8_t* /*out*/,
                      int64_t /*count*/, bool /*streams*/) {
  return 0;
}
#endif

}  // namespace headrace::HR_TARGET
