// Encodes and decodes JPEG as libjpeg does, without the entropy coding, which loses nothing.
#include "jpeg/stages.h"
#include "kernels/loops.h"
#include "primitives/camera.h"
#include "primitives/neighbours.h"
#include "primitives/planes.h"
#include "shared/jpeg_tables.h"

namespace headrace::jpeg {
namespace {

// The decoder's loops are found from within its namespace.
auto chroma_loop() { return HR_DISPATCH(double_both); }
auto colour_loop() { return HR_DISPATCH(ycc_to_rgb); }

}  // namespace
}  // namespace headrace::jpeg

namespace headrace::primitives {
namespace {

Quantisation scale_steps(int which, int quality) {
  Quantisation table;
  for (int y = 0; y < 8; ++y) {
    for (int x = 0; x < 8; ++x) {
      const int step = hr::quantiser_step(which, y, x, quality);
      table.step[y][x] = static_cast<int16_t>(step);
      // The transform's results are 8 times too large. The half keeps exact multiples of the step
      // from falling short in floats.
      table.half[y][x] = static_cast<float>(4 * step) + 0.5F;
      table.inverse[y][x] = 1 / static_cast<float>(8 * step);
    }
  }
  return table;
}

// One component, in whole blocks.
class Plane {
 public:
  Plane(int64_t height, int64_t width, Arena& arena)
      : height_(height),
        width_(width),
        rows_(round_up(height, 8), 1, width + jpeg::kSlack, arena) {}

  uint8_t* operator[](int64_t y) const { return rows_[y]; }
  int64_t height() const { return height_; }
  int64_t width() const { return width_; }

  // Leaves a copy of each row's first and last sample beyond its ends.
  void quantise(const Quantisation& table) const {
    for (int64_t y = height_; y % 8 != 0; ++y) {
      std::copy_n(rows_[height_ - 1], round_up(width_, 8), rows_[y]);
    }
    for (int64_t y = 0; y < height_; y += 8) {
      HR_DISPATCH(quantise_blocks)(rows_[y], rows_[1] - rows_[0], width_, table);
    }
    for (int64_t y = 0; y < height_; ++y) {
      rows_[y][-1] = rows_[y][0];
      rows_[y][width_] = rows_[y][width_ - 1];
    }
  }

 private:
  int64_t height_, width_;
  Lines<uint8_t> rows_;
};

class RoundTrip {
 public:
  RoundTrip(int64_t height, int64_t width, int quality, Arena& arena)
      : height_(height),
        width_(width),
        luma_(height, width, arena),
        chroma_{{(height + 1) / 2, (width + 1) / 2, arena},
                {(height + 1) / 2, (width + 1) / 2, arena}},
        lines_(6, 0, width + jpeg::kSlack, arena),
        tables_{scale_steps(0, quality), scale_steps(1, quality)} {}

  void run(const uint8_t* from, uint8_t* to) const {
    for (int64_t y = 0; y < height_; y += 2) encode_rows(from, y);
    luma_.quantise(tables_[0]);
    for (const Plane& plane : chroma_) plane.quantise(tables_[1]);
    for (int64_t y = 0; y < height_; ++y) decode_row(y, to + y * width_ * 3);
  }

 private:
  // The image's last column and row are repeated to fill its blocks.
  void encode_rows(const uint8_t* image, int64_t y) const {
    RowPair pair{{}, {luma_[y], luma_[y + 1]}, {chroma_[0][y / 2], chroma_[1][y / 2]}};
    const int64_t padded = round_up(width_, 16);
    for (int i = 0; i < 2; ++i) {
      const kernels::WritablePlanes planes{{lines_[3 * i], lines_[3 * i + 1], lines_[3 * i + 2]}};
      const uint8_t* const row = image + std::min(y + i, height_ - 1) * width_ * 3;
      HR_DISPATCH(kByteLoops).split[2](row, 0, planes, {1, width_});
      for (int c = 0; c < 3; ++c) {
        std::fill(planes.plane[c] + width_, planes.plane[c] + padded, row[(width_ - 1) * 3 + c]);
        pair.rgb[i][c] = planes.plane[c];
      }
    }
    HR_DISPATCH(encode_colour)(pair, padded);
  }

  void decode_row(int64_t y, uint8_t* to) const {
    const auto width = static_cast<int>(width_);
    for (int c = 0; c < 2; ++c) {
      const Plane& plane = chroma_[c];
      const int64_t far = std::clamp<int64_t>(y / 2 + (y % 2 ? 1 : -1), 0, plane.height() - 1);
      if (plane.width() > 2) {
        jpeg::chroma_loop()(plane[y / 2] - 1, plane[far] - 1, width + 1, lines_[c]);
      } else {  // libjpeg does not smooth so narrow an image
        for (int x = 0; x < width; ++x) lines_[c][x + 1] = plane[y / 2][x / 2];
      }
    }
    jpeg::colour_loop()({{luma_[y], lines_[0] + 1, lines_[1] + 1}}, width,
                        {{lines_[3], lines_[4], lines_[5]}});
    HR_DISPATCH(kByteLoops).merge[2]({{lines_[3], lines_[4], lines_[5]}}, to, 0, {1, width_});
  }

  int64_t height_, width_;
  Plane luma_, chroma_[2];
  Lines<uint8_t> lines_;
  Quantisation tables_[2];
};

// In: RGB images, in the last three axes. Numbers: the quality.
Status jpeg_round_trip(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "jpeg_round_trip's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const Volumes images(in, in.rank - 3, 2);
  const int64_t quality = call.whole(0);
  require(in.dtype == DType::u8 && out.dtype == DType::u8 && in.count() == out.count() &&
              images.channels == 3 && quality >= 1 && quality <= 100,
          "jpeg_round_trip's data");
  if (images.extent[2] > 1U << 30U) return {Fault::too_large, "the image is over 2^30 pixels wide"};
  const RoundTrip trip(images.extent[1], images.extent[2], static_cast<int>(quality), call.arena);
  for (int64_t index = 0; index < images.count; ++index) {
    trip.run(in.data + index * images.size(), out.data + index * images.size());
  }
  return {};
}
HR_KERNEL(jpeg_round_trip);

}  // namespace
}  // namespace headrace::primitives
