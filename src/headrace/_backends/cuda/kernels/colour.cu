// Maps from one pixel's values to its new ones. They give the bits of native/primitives.
#include "equalise.h"
#include "retouch.h"

namespace hr {

// Column 3 has the offsets. With `bits`, bytes are mixed in fixed point, as on the CPU.
struct ChannelMap {
  float real[3][4];
  int32_t fixed[3][4];
  int32_t bits;

  HR_INLINE void make_fixed() {
    for (bits = 15; bits >= 11; --bits) {
      const auto unit = static_cast<float>(1 << bits);
      bool fits = true;
      for (int i = 0; i < 12; ++i) {
        const float size = fabsf(real[i / 4][i % 4]);
        fits &= i % 4 == 3 ? size < 0x1p14F : size * unit < 32767;
      }
      if (!fits) continue;
      for (int c = 0; c < 3; ++c) {
        for (int i = 0; i < 3; ++i) fixed[c][i] = static_cast<int32_t>(roundf(real[c][i] * unit));
        fixed[c][3] = static_cast<int32_t>(round((real[c][3] + 0.5) * unit));
      }
      return;
    }
    bits = 0;
  }
};

// Makes each frame's ChannelMap, in the scratch.
HR_INLINE void colour_maps(const Call& call, const Block& block) {
  const Tensor& basis = call.in[call.in_count - 1];
  const FrameNumbers weights(call, 0, 1);
  const int64_t outputs = basis.shape[1], inputs = basis.shape[2] - 1;
  block.spread(weights.frames(), [&](int64_t frame) {
    ChannelMap map{};
    for (int c = 0; c < outputs; ++c) {
      for (int i = 0; i <= inputs; ++i) {
        double sum = 0;
        for (int64_t k = 0; k < basis.shape[0]; ++k) {
          const double part = basis.as<double>()[(k * outputs + c) * (inputs + 1) + i];
          if (part != 0) sum += weights.values[frame * weights.size + k] * part;
        }
        map.real[c][i < inputs ? i : 3] = static_cast<float>(sum);
      }
    }
    const bool bytes = call.in[0].dtype == DType::u8 && call.out[0].dtype == DType::u8;
    if (bytes && inputs * outputs > 1) map.make_fixed();
    reinterpret_cast<ChannelMap*>(call.scratch)[frame] = map;
  });
}
HR_ENTRY(colour_maps)

HR_INLINE void colour_matrix(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &basis = call.in[call.in_count - 1], &out = call.out[0];
  const auto outputs = static_cast<int>(basis.shape[1]), inputs = int(basis.shape[2]) - 1;
  const auto frame_axis = static_cast<int>(call.whole(0));
  const int64_t in_frame = count_of(in, frame_axis + 1, in.rank) / inputs;
  block.spread(out.count / outputs, [&](int64_t pixel) {
    const int64_t frame = frame_axis < 0 ? 0 : pixel / in_frame % in.shape[frame_axis];
    const ChannelMap& map = reinterpret_cast<const ChannelMap*>(call.scratch)[frame];
    float x[3] = {load<float>(in, pixel * inputs)};
    if (inputs == 3) x[1] = load<float>(in, 3 * pixel + 1), x[2] = load<float>(in, 3 * pixel + 2);
    for (int c = 0; c < outputs; ++c) {
      if (map.bits != 0) {
        const int32_t* const row = map.fixed[c];
        const int sum = row[0] * int(x[0]) + row[1] * int(x[1]) + row[2] * int(x[2]) + row[3];
        out.data[pixel * outputs + c] = static_cast<uint8_t>(clamp(sum >> map.bits, 0, 255));
        continue;
      }
      const float* const row = map.real[c];
      const float sum = inputs == 1 ? row[0] * x[0] : row[0] * x[0] + row[1] * x[1] + row[2] * x[2];
      store(out, pixel * outputs + c, sum + row[3]);
    }
  });
}
HR_ENTRY(colour_matrix)

}  // namespace hr
