// Bayer mosaics to RGB or grey.
#include "kernels/loops.h"
#include "primitives/camera.h"
#include "primitives/neighbours.h"
#include "primitives/planes.h"

namespace headrace::primitives {
namespace {

struct Mosaic {
  Demosaicing method;
  int64_t height, width, channels;
  bool red_in_odd_rows, red_in_odd_columns;
};

void widen(const uint8_t* from, int16_t* to, int64_t count) {
  HR_DISPATCH(bytes_to_words)(from, to, count, 0);
}

void widen(const uint16_t* from, int32_t* to, int64_t count) {
  HR_DISPATCH(spread_words)(from, to, count);
}

void write(const MosaicRow<uint8_t, int16_t>& row, int64_t channels, uint8_t* to) {
  HR_DISPATCH(demosaic_bytes)(row);
  const kernels::Planes planes{{row.plane[0], row.plane[1], row.plane[2]}};
  HR_DISPATCH(kByteLoops).merge[channels - 1](planes, to, 0, {1, row.width});
}

void write(const MosaicRow<uint16_t, int32_t>& row, int64_t channels, uint16_t* to) {
  HR_DISPATCH(demosaic_words)(row);
  if (channels == 3) return HR_DISPATCH(merge_words)(row.plane, to, row.width);
  std::copy_n(row.plane[0], row.width, to);
}

template <class Level, class Wide>
void interpolate(const Level* from, Level* to, const Mosaic& mosaic, Arena& arena) {
  const auto [method, height, width, channels, red_in_odd_rows, red_in_odd_columns] = mosaic;
  const Lines<Wide> ring(5, 2, width + 2, arena);
  const Lines<Level> planes(3, 0, width, arena);
  const Margins margins(width, 1, 2, 2, Border::reflect_101, arena);
  // OpenCV's outermost pixels are copies of the next ones in.
  const bool copies = method != Demosaicing::chroma_aware && height > 2 && width > 2;
  const int64_t pitch = width * channels;
  std::array<Wide*, 5> rows{ring[0], ring[1], ring[2], ring[3], ring[4]};
  for (int64_t y = -4; y < height; ++y) {
    std::rotate(rows.begin(), rows.begin() + 1, rows.end());
    widen(from + index_inside(y + 2, height, Border::reflect_101) * width, rows[4], width);
    margins.fill(rows[4]);
    if (y < 0) continue;
    const bool has_red = (y % 2 == 1) == red_in_odd_rows;
    Level* const row = to + y * pitch;
    write({method,
           &rows[2],
           width,
           has_red,
           has_red == red_in_odd_columns,
           {planes[0], planes[1], planes[2]}},
          channels, row);
    for (int64_t c = 0; copies && c < channels; ++c) {
      row[c] = row[channels + c];
      row[pitch - channels + c] = row[pitch - 2 * channels + c];
    }
  }
  if (!copies) return;
  std::copy_n(to + pitch, pitch, to);
  std::copy_n(to + (height - 2) * pitch, pitch, to + (height - 1) * pitch);
}

// In: the mosaics, and any numbers per frame. Numbers: the first axis, the Demosaicing, and the
// first red pixel's row and column as FrameNumbers.
Status demosaic(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "demosaic's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const Volumes images(in, call.whole(0), 2);
  const FrameNumbers red(call, 2, 1);
  require(
      call.whole(1) >= 0 && call.whole(1) <= static_cast<int>(Demosaicing::grey) && red.size() == 2,
      "demosaic's numbers");
  const auto method = static_cast<Demosaicing>(call.whole(1));
  const int64_t channels = method == Demosaicing::grey ? 1 : 3;
  require((in.dtype == DType::u8 || in.dtype == DType::u16) && out.dtype == in.dtype &&
              images.channels == 1 && out.count() == in.count() * channels,
          "demosaic's data");
  for (int64_t index = 0; index < images.count; ++index) {
    const double* const place = red.of(images.first_axis, index);
    const Mosaic mosaic{method,   images.extent[1], images.extent[2],
                        channels, place[0] != 0,    place[1] != 0};
    const int64_t first = index * images.size();
    const Arena::Scope scope(call.arena);
    if (in.dtype == DType::u8) {
      interpolate<uint8_t, int16_t>(in.data + first, out.data + first * channels, mosaic,
                                    call.arena);
    } else {
      interpolate<uint16_t, int32_t>(in.as<uint16_t>() + first,
                                     out.as<uint16_t>() + first * channels, mosaic, call.arena);
    }
  }
  return {};
}
HR_KERNEL(demosaic);

}  // namespace
}  // namespace headrace::primitives
