// Chroma upsampling by the triangle filter, then a colour matrix. The compiler vectorises these.
#include "kernels/video.h"

#include "core/simd.h"

namespace headrace::HR_TARGET {
namespace {

template <class Sample>
HR_INLINE float sample_at(const uint8_t* row, int64_t x) {
  return load<Sample>(row + x * sizeof(Sample));
}

template <class Sample>
void blend_rows(const uint8_t* __restrict near, const uint8_t* __restrict far, int64_t count,
                float* __restrict out) {
  for (int64_t x = 0; x < count; ++x) {
    out[x] = 0.75F * sample_at<Sample>(near, x) + 0.25F * sample_at<Sample>(far, x);
  }
}

// `in` has a sample before the first and one after the last.
void double_row(const float* __restrict in, int64_t count, float* __restrict out) {
  for (int64_t x = 0; x < count; ++x) {
    out[2 * x] = 0.75F * in[x + 1] + 0.25F * in[x];
    out[2 * x + 1] = 0.75F * in[x + 1] + 0.25F * in[x + 2];
  }
}

HR_INLINE uint8_t to_byte(float value) {
  const int whole = static_cast<int>(value), low = whole < 0 ? 0 : whole;
  return static_cast<uint8_t>(low > 255 ? 255 : low);
}

template <class Sample>
void mix(const uint8_t* __restrict luma, const float* __restrict blue, const float* __restrict red,
         kernels::VideoMatrix matrix, int64_t width, uint8_t* __restrict out) {
  for (int64_t x = 0; x < width; ++x) {
    const float y = sample_at<Sample>(luma, x);
    for (int c = 0; c < 3; ++c) {
      const auto& w = matrix[c];
      out[3 * x + c] = to_byte(w[0] * y + w[1] * blue[x] + w[2] * red[x] + w[3]);
    }
  }
}

template <class Sample>
void interleave(const kernels::VideoPlanes& in, const kernels::VideoMatrix& matrix, float* room,
                uint8_t* out) {
  const int64_t width = in.width, half = (width + 1) / 2, last = (in.height - 1) / 2;
  float* const chroma[] = {room, room + 2 * half};
  float* const narrow = room + 4 * half;
  for (int64_t y = 0; y < in.height; ++y, out += 3 * width) {
    const int64_t near = in.half_height ? y / 2 : y, beside = near + (y % 2 ? 1 : -1);
    const int64_t far = in.half_height && beside >= 0 && beside <= last ? beside : near;
    for (int c = 1; c < 3; ++c) {
      blend_rows<Sample>(in.data[c] + near * in.strides[c], in.data[c] + far * in.strides[c],
                         in.half_width ? half : width, in.half_width ? narrow + 1 : chroma[c - 1]);
      if (!in.half_width) continue;
      narrow[0] = narrow[1];
      narrow[half + 1] = narrow[half];
      double_row(narrow, half, chroma[c - 1]);
    }
    mix<Sample>(in.data[0] + y * in.strides[0], chroma[0], chroma[1], matrix, width, out);
  }
}

}  // namespace

void interleave_video(const kernels::VideoPlanes& planes, const kernels::VideoMatrix& matrix,
                      float* room, uint8_t* out) {
  if (planes.wide) return interleave<uint16_t>(planes, matrix, room, out);
  interleave<uint8_t>(planes, matrix, room, out);
}

}  // namespace headrace::HR_TARGET
