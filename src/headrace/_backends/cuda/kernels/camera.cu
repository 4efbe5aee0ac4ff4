// Demosaicing, and JPEG's round trip. They give the bits of native/primitives.
#include "jpeg_pixels.h"
#include "planes.h"
#include "shared/border.h"
#include "shared/jpeg_tables.h"

namespace hr {

HR_INLINE void demosaic(const Call& call, const Block& block) {
  enum class Method : uint8_t { bilinear, edge_aware, chroma_aware, grey };
  const Tensor &in = call.in[0], &out = call.out[0];
  const auto first = static_cast<int>(call.whole(0));
  const auto method = Method(call.whole(1));
  const FrameNumbers reds(call, 2, 1);
  const int64_t height = in.shape[first], width = in.shape[first + 1];
  // OpenCV's outermost pixels are copies of the next ones in.
  const int64_t rim = method != Method::chroma_aware && height > 2 && width > 2;
  block.spread(in.count, [&](int64_t i) {
    int64_t image = i;
    const int64_t x = clamp(peel(image, width), rim, width - 1 - rim);
    const int64_t y = clamp(peel(image, height), rim, height - 1 - rim);
    const auto at = [&](int dy, int dx) {
      const int64_t row = image * height + index_inside(y + dy, height, Border::reflect_101);
      const int64_t index = row * width + index_inside(x + dx, width, Border::reflect_101);
      return in.dtype == DType::u8 ? int{in.data[index]} : int{in.as<uint16_t>()[index]};
    };
    const auto apart = [](int a, int b) { return max(a - b, b - a); };
    const double* const red_at = reds.of(first, image);
    const bool has_red = (y % 2 == 1) == (red_at[0] != 0);
    const bool is_green = (x % 2 == 0) == (has_red == (red_at[1] != 0));
    // All colours are four times their value until they are stored.
    const int middle = at(0, 0), across = at(0, -1) + at(0, 1), down = at(-1, 0) + at(1, 0);
    int green = 4 * middle, own = 2 * across, other = 2 * down;
    if (!is_green) {
      green = across + down;
      own = 4 * middle;
      other = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);
      if (method == Method::edge_aware) {
        green = 2 * (apart(at(0, -1), at(0, 1)) > apart(at(-1, 0), at(1, 0)) ? down : across);
      } else if (method == Method::chroma_aware) {
        const int bend =
            apart(middle, (at(0, -2) + at(0, 2)) >> 1) - apart(middle, (at(-2, 0) + at(2, 0)) >> 1);
        green = (bend > 0 ? down : across) + (bend < 0 ? across : down);
      }
    }
    const int64_t rgb[3] = {has_red ? own : other, green, has_red ? other : own};
    if (method == Method::grey) {
      return store(out, i, (rgb[0] * 4899 + rgb[1] * 9617 + rgb[2] * 1868 + (1 << 15)) >> 16);
    }
    const int half = method == Method::chroma_aware ? 0 : 2;
    for (int c = 0; c < 3; ++c) store(out, 3 * i + c, (rgb[c] + half) >> 2);
  });
}
HR_ENTRY(demosaic)

// The scratch has three planes for each image, each as large as the luma in whole blocks.
struct RoundTrip {
  const int height, width, rows, columns;  // the last two in blocks
  const int64_t images;
  uint8_t* const scratch;

  HR_INLINE explicit RoundTrip(const Call& call)
      : height(int(call.in[0].shape[call.in[0].rank - 3])),
        width(int(call.in[0].shape[call.in[0].rank - 2])),
        rows((height + 7) / 8),
        columns((width + 7) / 8),
        images(count_of(call.in[0], 0, call.in[0].rank - 3)),
        scratch(call.scratch) {}

  HR_INLINE Plane plane(int64_t image, int c) const {
    Plane plane{};
    plane.samples = scratch + (3 * image + c) * rows * columns * 64;
    plane.pitch = 8 * columns;
    plane.scale_across = plane.scale_down = c == 0 ? 1 : 2;
    plane.height = c == 0 ? height : (height + 1) / 2;
    plane.width = c == 0 ? width : (width + 1) / 2;
    plane.smooth_across = plane.smooth_down = c > 0 && plane.width > 2;  // as libjpeg has it
    return plane;
  }

  // The image's last column and row are repeated to fill its blocks.
  HR_INLINE int encoded(const uint8_t* image, int c, int y, int x) const {
    const auto weigh = [&](int row, int column) {
      const uint8_t* const pixel =
          image + (int64_t{min(row, height - 1)} * width + min(column, width - 1)) * 3;
      const int r = pixel[0], g = pixel[1], b = pixel[2], centre = (257 << 15) - 1;
      return (c == 0   ? 19595 * r + 38470 * g + 7471 * b + (1 << 15)
              : c == 1 ? 32768 * b - 11059 * r - 21709 * g + centre
                       : 32768 * r - 27439 * g - 5329 * b + centre) >>
             16;
    };
    if (c == 0) return weigh(y, x);
    y = 2 * min(y, (height - 1) / 2);
    return (weigh(y, 2 * x) + weigh(y, 2 * x + 1) + weigh(y + 1, 2 * x) + weigh(y + 1, 2 * x + 1) +
            1 + x % 2) >>
           2;
  }
};

template <int kShift, int kStep>
HR_INLINE void forward_dct(int* line) {
  int folded[2][4];
  for (int i = 0; i < 4; ++i) {
    folded[0][i] = line[i * kStep] + line[(7 - i) * kStep];
    folded[1][i] = line[i * kStep] - line[(7 - i) * kStep];
  }
  for (int k = 0; k < 8; ++k) {
    int sum = 1 << (kShift - 1);
    for (int i = 0; i < 4; ++i) sum += folded[k % 2][i] * kCosines[k][i];
    line[k * kStep] = sum >> kShift;
  }
}

// A thread for each block of each plane.
HR_INLINE void round_trip_blocks(const Call& call, const Block& block) {
  const RoundTrip trip(call);
  block.spread(trip.images * 3 * trip.rows * trip.columns, [&](int64_t image) {
    const int left = 8 * int(peel(image, trip.columns)), top = 8 * int(peel(image, trip.rows));
    const auto c = static_cast<int>(peel(image, 3));
    const Plane plane = trip.plane(image, c);
    if (left >= plane.width || top >= plane.height) return;
    const uint8_t* const pixels = call.in[0].data + image * trip.height * trip.width * 3;
    int values[64];
    for (int i = 0; i < 64; ++i)
      values[i] = trip.encoded(pixels, c, top + i / 8, left + i % 8) - 128;
    for (int row = 0; row < 8; ++row) forward_dct<11, 1>(values + 8 * row);
    for (int column = 0; column < 8; ++column) {
      forward_dct<15, 8>(values + column);
      for (int row = 0; row < 8; ++row) {  // the transform's results are 8 times too large
        int& value = values[8 * row + column];
        const int step = quantiser_step(c > 0, row, column, int(call.whole(0)));
        value = (value + (value < 0 ? -4 : 4) * step) / (8 * step) * step;
      }
      transform<11, 8>(values + column);
    }
    for (int row = 0; row < 8; ++row) {
      transform<18, 1>(values + 8 * row);
      uint8_t* const to = plane.samples + int64_t{top + row} * plane.pitch + left;
      for (int i = 0; i < 8; ++i) to[i] = uint8_t(clamp(values[8 * row + i] + 128, 0, 255));
    }
  });
}
HR_ENTRY(round_trip_blocks)

HR_INLINE void round_trip_pixels(const Call& call, const Block& block) {
  const RoundTrip trip(call);
  block.spread(call.out[0].count / 3, [&](int64_t i) {
    int64_t image = i;
    const auto x = static_cast<int>(peel(image, trip.width)), y = int(peel(image, trip.height));
    const auto level = [&](int c) { return Upsampled(trip.plane(image, c), y).at(x); };
    int pixel[3] = {level(0), level(1), level(2)};
    convert_colour(Jpeg::Colour::rgb, true, pixel);
    for (int c = 0; c < 3; ++c) call.out[0].data[3 * i + c] = static_cast<uint8_t>(pixel[c]);
  });
}
HR_ENTRY(round_trip_pixels)

}  // namespace hr
