// Interleaved pixels are taken four to a 128-bit lane, so no planes are ever made.
#include "primitives/colour.h"

#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using primitives::FixedMap;
using primitives::FloatMap;

constexpr float kAlmostHalf = 0x1.fffffep-2F;

// The baseline has no byte shuffle, and does better with the loops that finish the others' work.
#if !defined(HR_BASELINE)

constexpr int kPixels = 4 * kLanes;

// Moves bytes between memory's order and four pixels a lane. AVX-512 does it across lanes.
#if defined(HR_AVX512)
constexpr bool kAcross = true;
HR_INLINE U8 permute(U8 bytes, U8 index) {
  return U8(_mm512_permutexvar_epi8(Raw(index), Raw(bytes)));
}
#else
constexpr bool kAcross = false;
HR_INLINE U8 permute(U8 bytes, U8 index) { return shuffle_bytes(bytes, index); }
#endif

// Reads up to a vector's bytes.
HR_INLINE U8 load_pixels(const uint8_t* from, int channels) {
  if constexpr (kAcross) return load<U8>(from);
  return load_lanes<U8>([&](int lane) { return from + lane * 4 * channels; });
}

// Writes up to a vector's bytes.
HR_INLINE void store_pixels(uint8_t* to, U8 bytes) {
  if constexpr (kAcross) return store(to, bytes);
  store_lanes([&](int lane) { return to + lane * 12; }, bytes);
}

// For `permute`, from `source(pixel, channel)`: the index that gives `store_pixels` its input.
template <class Source>
HR_INLINE U8 output_index(Source source) {
  U8 index{};
  for (int i = 0; i < kVectorBytes; ++i) {
    const int at = kAcross ? i : i % 16;
    index[i] = static_cast<uint8_t>(source(at / 3, at % 3) % (kAcross ? 64 : 16));
  }
  return index;
}

class Mixer {
 public:
  explicit Mixer(const FixedMap& map) : inputs_(map.inputs), bits_(map.fraction_bits) {
    for (int i = 0; i < kVectorBytes; ++i) {
      const int first = (kAcross ? i : i % 16) / 4 * inputs_;
      two_[i] = static_cast<uint8_t>(i % 2 ? 0x80 : first + i / 2 % 2);
      third_[i] = static_cast<uint8_t>(i % 2 ? 0x80 : first + 2);
    }
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < kWords; ++i) {
        by_two_[c][i] = map.factor[c][i % 2];
        by_third_[c][i] = i % 2 ? int16_t{0} : map.factor[c][2];
      }
      offset_[c] = I32{} + map.offset[c];
    }
  }

  template <int kOutputs>
  HR_INLINE void mix(const uint8_t* from, I32* sums) const {
    const U8 bytes = load_pixels(from, inputs_);
    const I16 two = words(bytes, two_), third = words(bytes, third_);
    for (int c = 0; c < kOutputs; ++c) {
      const I32 sum = multiply_add_pairs(two, by_two_[c]) + multiply_add_pairs(third, by_third_[c]);
      sums[c] = (sum + offset_[c]) >> (I32{} + bits_);
    }
  }

 private:
  static HR_INLINE I16 words(U8 bytes, U8 index) {
#if defined(HR_AVX512)
    return I16(_mm512_maskz_permutexvar_epi8(0x5555555555555555, Raw(index), Raw(bytes)));
#else
    return I16(shuffle_bytes(bytes, index));
#endif
  }

  int inputs_, bits_;
  U8 two_{}, third_{};
  I16 by_two_[3]{}, by_third_[3]{};
  I32 offset_[3]{};
};

// These return the pixels that they did. They leave enough for whole vectors to stay inside.
int64_t mix_to_three(const uint8_t* from, uint8_t* to, int64_t pixels, const FixedMap& map) {
  const Mixer mixer(map);
  const U8 order =
      output_index([](int pixel, int c) { return pixel / 4 * 16 + c * 4 + pixel % 4; });
  const int64_t inputs = map.inputs;
  int64_t x = 0;
  for (; x + kVectorBytes <= pixels; x += kPixels) {
    I32 sums[3];
    mixer.mix<3>(from + x * inputs, sums);
    const U8 planar = pack_u8(pack_i16(sums[0], sums[1]), pack_i16(sums[2], sums[2]));
    store_pixels(to + 3 * x, permute(planar, order));
  }
  return x;
}

int64_t mix_to_one(const uint8_t* from, uint8_t* to, int64_t pixels, const FixedMap& map) {
  const Mixer mixer(map);
  [[maybe_unused]] I32 order{};
  for (int i = 0; i < kFloats; ++i) order[i] = i % kLanes * 4 + i / kLanes;
  int64_t x = 0;
  for (; x + 2 * kVectorBytes <= pixels; x += kVectorBytes) {
    I32 sums[4];
    for (int i = 0; i < 4; ++i) mixer.mix<1>(from + 3 * (x + i * kPixels), sums + i);
    const U8 bytes = pack_u8(pack_i16(sums[0], sums[1]), pack_i16(sums[2], sums[3]));
#if defined(HR_AVX512)
    store(to + x, _mm512_permutexvar_epi32(Raw(order), Raw(bytes)));
#elif defined(HR_AVX2)
    store(to + x, _mm256_permutevar8x32_epi32(Raw(bytes), Raw(order)));
#else
    store(to + x, bytes);
#endif
  }
  return x;
}

#endif

template <int kInputs, int kOutputs>
void mix_plainly(const uint8_t* from, uint8_t* to, int64_t pixels, const FixedMap map) {
  for (int64_t x = 0; x < pixels; ++x, from += kInputs, to += kOutputs) {
    for (int c = 0; c < kOutputs; ++c) {
      int32_t sum = map.offset[c];
      for (int i = 0; i < kInputs; ++i) sum += map.factor[c][i] * from[i];
      to[c] = static_cast<uint8_t>(std::clamp(sum >> map.fraction_bits, 0, 255));
    }
  }
}

template <int kInputs, int kOutputs>
void mix(const float* __restrict from, float* __restrict to, int64_t pixels, const FloatMap map) {
  for (int64_t x = 0; x < pixels; ++x) {
    for (int c = 0; c < kOutputs; ++c) {
      float sum = map.factor[c][0] * from[x * kInputs];
      for (int i = 1; i < kInputs; ++i) sum += map.factor[c][i] * from[x * kInputs + i];
      to[x * kOutputs + c] = sum + map.offset[c];
    }
  }
}

}  // namespace

void scale_bytes(const uint8_t* from, uint8_t* to, int64_t count, float gain, float offset) {
  const auto scale = [&](U16 words) {
    const F32 value = __builtin_convertvector(I32(words), F32) * gain + offset;
    return __builtin_convertvector(value + kAlmostHalf, I32);
  };
  const auto scale_words = [&](U8 bytes) {
    return pack_i16(scale(zip<false>(U16(bytes), U16{})), scale(zip<true>(U16(bytes), U16{})));
  };
  int64_t x = 0;
  for (; x + kVectorBytes <= count; x += kVectorBytes) {
    const U8 bytes = load<U8>(from + x);
    store(to + x,
          pack_u8(scale_words(zip<false>(bytes, U8{})), scale_words(zip<true>(bytes, U8{}))));
  }
  for (; x < count; ++x) {
    const float value = static_cast<float>(from[x]) * gain + offset;
    to[x] = static_cast<uint8_t>(std::clamp(static_cast<int32_t>(value + kAlmostHalf), 0, 255));
  }
}

void mix_bytes(const uint8_t* from, uint8_t* to, int64_t pixels, const FixedMap& map) {
#if !defined(HR_BASELINE)
  const int64_t done = (map.outputs == 3 ? mix_to_three : mix_to_one)(from, to, pixels, map);
  from += done * map.inputs;
  to += done * map.outputs;
  pixels -= done;
#endif
  if (map.inputs == 1) return mix_plainly<1, 3>(from, to, pixels, map);
  (map.outputs == 3 ? mix_plainly<3, 3> : mix_plainly<3, 1>)(from, to, pixels, map);
}

void pick_bytes(const uint8_t* from, uint8_t* to, int64_t pixels, int inputs, const int* source) {
  const int picked[3] = {source[0], source[1], source[2]};
  int64_t x = 0;
#if !defined(HR_BASELINE)
  const U8 order = output_index([&](int pixel, int c) { return pixel * inputs + picked[c]; });
  for (; x + kVectorBytes <= pixels; x += kPixels) {
    store_pixels(to + 3 * x, permute(load_pixels(from + x * inputs, inputs), order));
  }
#endif
  for (; x < pixels; ++x) {
    for (int c = 0; c < 3; ++c) to[3 * x + c] = from[x * inputs + picked[c]];
  }
}

void mix_floats(const float* from, float* to, int64_t pixels, const FloatMap& map) {
  if (map.inputs == 1) return (map.outputs == 1 ? mix<1, 1> : mix<1, 3>)(from, to, pixels, map);
  (map.outputs == 1 ? mix<3, 1> : mix<3, 3>)(from, to, pixels, map);
}

}  // namespace headrace::HR_TARGET
