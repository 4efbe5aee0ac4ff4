#include "primitives/pcm.h"

namespace headrace::primitives::HR_TARGET {
namespace {

template <class T>
void scaled(const uint8_t* __restrict in, int64_t count, float scale, float* __restrict out) {
  for (int64_t i = 0; i < count; ++i) {
    T value;
    __builtin_memcpy(&value, in + i * sizeof(T), sizeof(T));
    out[i] = static_cast<float>(value) * scale;
  }
}

}  // namespace

void pcm_to_floats(const uint8_t* __restrict in, Coding coding, int64_t count,
                   float* __restrict out) {
  if (coding == Coding::i16) {
    scaled<int16_t>(in, count, 0x1p-15F, out);
  } else if (coding == Coding::i32) {
    scaled<int32_t>(in, count, 0x1p-31F, out);
  } else if (coding == Coding::f32) {
    scaled<float>(in, count, 1, out);
  } else if (coding == Coding::f64) {
    scaled<double>(in, count, 1, out);
  } else if (coding == Coding::u8) {
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(in[i] - 128) * 0x1p-7F;
  } else {
    for (int64_t i = 0; i < count; ++i) {
      const int value = in[3 * i] + in[3 * i + 1] * 256 + (in[3 * i + 2] ^ 128) * 65536;
      out[i] = static_cast<float>(value - (1 << 23)) * 0x1p-23F;
    }
  }
}

void average_channels(const float* __restrict in, int64_t frames, int64_t channels,
                      float* __restrict out) {
  if (channels == 2) {
    for (int64_t i = 0; i < frames; ++i) out[i] = (in[2 * i] + in[2 * i + 1]) * 0.5F;
    return;
  }
  for (int64_t i = 0; i < frames; ++i) {
    float sum = 0;
    for (int64_t channel = 0; channel < channels; ++channel) sum += in[i * channels + channel];
    out[i] = sum / static_cast<float>(channels);
  }
}

}  // namespace headrace::primitives::HR_TARGET
