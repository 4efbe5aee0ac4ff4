// A JPEG's window, in three launches. The pixels are those of native/jpeg, bit for bit.
#include "jpeg_entropy.h"
#include "jpeg_pixels.h"

namespace hr {

struct alignas(16) Coefficients {
  int16_t value[8];
};

HR_INLINE void jpeg_entropy(const Jpeg& jpeg, const Block& block) {
  HR_SHARED HuffmanTables tables;
  block.each([&](int thread) { tables.fill(jpeg, thread); });
  for (int first = block.index * kThreads; first < jpeg.segment_count;
       first += block.count * kThreads) {
    const Segment* const segments = jpeg.segments + first;
    const int count = min(kThreads, jpeg.segment_count - first);
    block.each([&](int thread) {
      const int64_t in_mcu = jpeg.blocks * 8;
      const int64_t end = (segments[count - 1].first + segments[count - 1].kept) * in_mcu;
      for (int64_t i = segments[0].first * in_mcu + thread; i < end; i += kThreads) {
        reinterpret_cast<Coefficients*>(jpeg.coefficients)[i] = {};
      }
    });
    block.each([&](int thread) {
      if (thread < count && !decode_segment(jpeg, segments[thread], tables)) block.fail(0);
    });
  }
}
HR_ENTRY(jpeg_entropy)

// The place in zigzag order of a block's frequency.
constexpr int zigzag(int row, int column) {
  const bool mirrored = row + column > 7;
  if (mirrored) row = 7 - row, column = 7 - column;
  const int diagonal = row + column;
  const int place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 == 1 ? row : column);
  return mirrored ? 63 - place : place;
}

HR_INLINE void inverse_dct(const int16_t* coefficients, const Plane& plane, uint8_t* out) {
  Coefficients in[8];
  HR_UNROLL
  for (int i = 0; i < 8; ++i) in[i] = reinterpret_cast<const Coefficients*>(coefficients)[i];
  int values[64], below = 0;
  HR_UNROLL
  for (int i = 0; i < 64; ++i) {
    const int place = zigzag(i / 8, i % 8), coefficient = in[place / 8].value[place % 8];
    values[i] = wrap16(coefficient * plane.quantiser[place]);
    if (i >= 8) below |= coefficient;
  }
  HR_UNROLL
  for (int column = 0; column < 8; ++column) {
    // Where a block has only its first row, that wraps instead of saturating.
    if (below == 0) values[column] = wrap16(values[column] * 4) >> 2;
    transform<11, 8>(values + column);
  }
  HR_UNROLL
  for (int row = 0; row < 8; ++row) {
    transform<18, 1>(values + 8 * row);
    uint64_t bytes = 0;
    HR_UNROLL
    for (int i = 0; i < 8; ++i)
      bytes |= uint64_t(clamp(values[8 * row + i] + 128, 0, 255)) << 8 * i;
    *reinterpret_cast<uint64_t*>(out + int64_t{row} * plane.pitch) = bytes;
  }
}

// A thread for each block, in the raster order of its plane.
HR_INLINE void jpeg_idct(const Jpeg& jpeg, const Block& block) {
  int64_t total = 0;
  for (int c = 0; c < jpeg.components; ++c) total += jpeg.planes[c].blocks;
  block.spread(total, [&](int64_t index) {
    const Plane* plane = jpeg.planes;
    int i = static_cast<int>(index);
    for (; i >= plane->blocks; ++plane) i -= plane->blocks;
    const int across = plane->across, down = plane->down;
    const int row = i / (jpeg.columns * across), column = i % (jpeg.columns * across);
    const int64_t mcu = row / down * jpeg.columns + column / across;
    const int within = plane->first_block + row % down * across + column % across;
    inverse_dct(jpeg.coefficients + (mcu * jpeg.blocks + within) * 64, *plane,
                plane->samples + int64_t{8 * row} * plane->pitch + 8 * column);
  });
}
HR_ENTRY(jpeg_idct)

// A thread for each four pixels of a row.
HR_INLINE void jpeg_colour(const Jpeg& jpeg, const Block& block) {
  const int words = jpeg.pitch / 4, last = jpeg.left + jpeg.width - 1;
  const int channels = jpeg.colour == Jpeg::Colour::grey ? 1 : 3;
  const int64_t plane_words = int64_t{words} * jpeg.height;
  const bool one = jpeg.components == 1;
  block.spread(plane_words, [&](int64_t index) {
    const auto i = static_cast<uint32_t>(index);
    const int y = jpeg.top + i / words, left = jpeg.left + i % words * 4;
    const Upsampled first(jpeg.planes[0], y), second(jpeg.planes[one ? 0 : 1], y),
        third(jpeg.planes[one ? 0 : 2], y);
    uint32_t packed[3] = {};
    HR_UNROLL
    for (int k = 0; k < 4; ++k) {
      const int x = min(left + k, last);
      int pixel[3] = {first.at(x), second.at(x), third.at(x)};
      convert_colour(jpeg.colour, jpeg.ycc, pixel);
      HR_UNROLL
      for (int c = 0; c < 3; ++c) packed[c] |= static_cast<uint32_t>(pixel[c]) << 8 * k;
    }
    HR_UNROLL
    for (int c = 0; c < 3; ++c) {
      if (c < channels) reinterpret_cast<uint32_t*>(jpeg.pixels)[c * plane_words + i] = packed[c];
    }
  });
}
HR_ENTRY(jpeg_colour)

}  // namespace hr
