#include "kernels/pixels.h"

#include <algorithm>
#include <cstdlib>

namespace headrace::kernels {
namespace {

// Pixels in a tile, whose temporary copies stay in the first-level cache.
constexpr int64_t kTile = 1024;
// A transposed tile takes whole cache lines from each of its columns.
constexpr Extent kTransposedTile{128, 128};
// The ends of a row share their cache lines, so a short one has little to stream.
constexpr int64_t kStreamingRow = 512;

template <class Visit>
void for_each_tile(Extent whole, Extent tile, Visit visit) {
  for (int64_t y = 0; y < whole.rows; y += tile.rows) {
    for (int64_t x = 0; x < whole.columns; x += tile.columns) {
      visit(y, x,
            Extent{std::min(tile.rows, whole.rows - y), std::min(tile.columns, whole.columns - x)});
    }
  }
}

Extent tile_for(Extent whole) {
  if (whole.columns >= kTile) return {1, kTile};
  return {whole.rows * whole.columns <= kTile ? whole.rows : kTile / whole.columns, whole.columns};
}

// Transposes `extent.rows` runs of bytes that begin `step` (1 or -1) apart.
void transpose(const ByteLoops& loops, const uint8_t* from, ptrdiff_t step, ptrdiff_t from_pitch,
               uint8_t* to, ptrdiff_t to_pitch, Extent extent) {
  const int64_t lowest = step < 0 ? extent.rows - 1 : 0;
  loops.transpose(from - lowest, from_pitch, to + lowest * to_pitch, step * to_pitch, extent);
}

}  // namespace

void read_planes(const ByteLoops& loops, const Image& in, int64_t y, int64_t x, Extent extent,
                 WritablePlanes to) {
  const uint8_t* corner = in.at(y, x);
  const auto* split = in.pixel < 0 ? loops.split_mirrored : loops.split;
  const uint8_t* lowest = in.pixel < 0 ? in.at(y, x + extent.columns - 1) : corner;
  if (in.interleaved_in(in.pixel)) {
    if (in.channel < 0) {
      lowest -= in.channels - 1;
      std::reverse(to.plane, to.plane + in.channels);
    }
    return split[in.channels - 1](lowest, in.row, to, extent);
  }
  for (int c = 0; c < in.channels; ++c) {
    if (std::abs(in.pixel) == 1) {
      split[0](lowest + c * in.channel, in.row, {{to.plane[c]}, to.pitch}, extent);
    } else if (std::abs(in.row) == 1) {
      transpose(loops, corner + c * in.channel, in.row, in.pixel, to.plane[c], to.pitch, extent);
    } else {
      copy_grid({corner + c * in.channel, in.row, in.pixel}, {to.plane[c], to.pitch, 1}, extent, 1);
    }
  }
}

PixelWriter::PixelWriter(const Image& out, DType type, const Store& store)
    : bytes_(HR_DISPATCH(kByteLoops)),
      casts_(HR_DISPATCH(kCastLoops)),
      out_(out),
      type_(type),
      copies_(type == DType::u8 && store.mean.empty()),
      planar_(out.channels == 1 || std::abs(out.channel) != size_of(type)),
      streaming_(store.cold &&
                 out.height * out.width * out.channels * size_of(type) >= kStreamingBytes) {
  if (copies_) return;
  for (int plane = 0; plane < (planar_ ? out.channels : 1); ++plane) {
    Affine& affine = affine_[plane];
    affine.shift = store.mean.empty() ? 0 : store.shift;
    const int period = planar_ ? 1 : out.channels;
    for (int i = 0; i < period; ++i) {
      const int channel = planar_ ? plane : out.channel < 0 ? period - 1 - i : i;
      const int index = store.mean.size() > 1 ? channel : 0;
      const float mean = store.mean.empty() ? 0 : store.mean[index];
      const float scale = store.mean.empty() ? 1 : store.scale[index];
      for (int at = i; at < Affine::kLength; at += period) {
        affine.mean[at] = mean;
        affine.scale[at] = scale;
      }
    }
  }
}

PixelWriter::~PixelWriter() {
  if (streaming_) casts_.end_streaming();
}

void PixelWriter::emit(const uint8_t* from, ptrdiff_t pitch, uint8_t* to, Extent extent,
                       int channels, const Affine& affine) const {
  const int64_t pixel = channels * size_of(type_);
  if (copies_) return copy_grid({from, pitch, pixel}, {to, out_.row, out_.pixel}, extent, pixel);

  const auto normalise = [&](const uint8_t* source, uint8_t* target, ptrdiff_t target_pitch,
                             Extent block, bool streaming) {
    const bool gapless = pitch == block.columns * channels && target_pitch == block.columns * pixel;
    block = gapless ? Extent{1, block.rows * pitch} : Extent{block.rows, block.columns * channels};
    casts_.normalise_bytes(source, pitch, type_, target, target_pitch, block, affine, streaming);
  };
  if (out_.pixel == pixel) return normalise(from, to, out_.row, extent, streaming_);
  for_each_tile(extent, tile_for(extent), [&](int64_t y, int64_t x, Extent tile) {
    alignas(kWidestVector) uint8_t packed[kTile * kMaxChannels * sizeof(float)];
    // Scattered stores would each wait for their line, so ask early for the tile below.
    for (int64_t row = y + tile.rows; streaming_ && row < y + 2 * tile.rows; ++row) {
      const uintptr_t start = reinterpret_cast<uintptr_t>(to) + row * out_.row + x * out_.pixel;
      for (int64_t i = 0; i < tile.columns * std::min<int64_t>(out_.pixel, 64); i += 64) {
        __builtin_prefetch(reinterpret_cast<void*>(start + i), 1);
      }
    }
    normalise(from + y * pitch + x * channels, packed, tile.columns * pixel, tile, false);
    copy_grid({packed, tile.columns * pixel, pixel},
              {to + y * out_.row + x * out_.pixel, out_.row, out_.pixel}, tile, pixel);
  });
}

void PixelWriter::write_plane(int channel, const uint8_t* from, ptrdiff_t pitch, int64_t y,
                              int64_t x, Extent extent) const {
  emit(from, pitch, out_.at(y, x) + channel * out_.channel, extent, 1, affine_[channel]);
}

FloatRows PixelWriter::float_rows(int channel, int64_t y) const {
  uint8_t* data = out_.at(y, 0) + channel * out_.channel;
  const bool aligned = (reinterpret_cast<uintptr_t>(data) | out_.row) % kWidestVector == 0;
  const Affine& affine = affine_[channel];
  return {data, out_.row, affine.mean[0], affine.scale[0], affine.shift, streaming_ && aligned};
}

void PixelWriter::write(Planes from, int64_t y, int64_t x, Extent extent) const {
  const int channels = out_.channels;
  if (planar_) {
    for (int c = 0; c < channels; ++c) write_plane(c, from.plane[c], from.pitch, y, x, extent);
    return;
  }
  uint8_t* corner = out_.at(y, x);
  if (out_.channel < 0) {
    corner += (channels - 1) * out_.channel;
    std::reverse(from.plane, from.plane + channels);
  }
  const auto merge = [&](const Planes& planes, uint8_t* to, ptrdiff_t pitch, Extent block) {
    if (planes.pitch == block.columns && pitch == block.columns * channels) {
      block = {1, block.rows * block.columns};
    }
    bytes_.merge[channels - 1](planes, to, pitch, block);
  };
  if (copies_ && out_.pixel == channels) return merge(from, corner, out_.row, extent);
  for_each_tile(extent, tile_for(extent), [&](int64_t down, int64_t across, Extent tile) {
    alignas(kWidestVector) uint8_t merged[kTile * kMaxChannels];
    Planes part = from;
    for (int c = 0; c < channels; ++c) part.plane[c] += down * from.pitch + across;
    merge(part, merged, tile.columns * channels, tile);
    emit(merged, tile.columns * channels, corner + down * out_.row + across * out_.pixel, tile,
         channels, affine_[0]);
  });
}

void PixelWriter::write(const Image& in) const {
  const Extent whole{in.height, in.width};
  const int channels = in.channels;
  const bool interleaved = channels == 1 || (in.channel == 1 && out_.channel == 1);
  if (copies_ && interleaved && out_.pixel == channels && in.width >= kWidestVector) {
    if (in.pixel == -channels) {
      return bytes_.mirror[channels - 1](in.at(0, in.width - 1), in.row, out_.data, out_.row,
                                         whole);
    }
    if (in.pixel == channels && streaming_ && in.width * channels >= kStreamingRow) {
      return bytes_.stream(in.data, in.row, out_.data, out_.row, {in.height, in.width * channels});
    }
  }
  if (!planar_ && out_.channel > 0 && in.channel == 1 && in.pixel == channels) {
    return emit(in.data, in.row, out_.data, whole, channels, affine_[0]);
  }
  if (in.pixel == 1) {
    Planes planes{{}, in.row};
    for (int c = 0; c < channels; ++c) planes.plane[c] = in.data + c * in.channel;
    return write(planes, 0, 0, whole);
  }
  const bool transposed = in.transposed();
  for_each_tile(whole, transposed ? kTransposedTile : tile_for(whole),
                [&](int64_t y, int64_t x, Extent tile) {
                  alignas(kWidestVector)
                      uint8_t bytes[kTransposedTile.rows * kTransposedTile.columns * kMaxChannels];
                  Planes planes{{}, tile.columns};
                  if (transposed && in.interleaved_in(in.row)) {
                    // Transposing the bytes of interleaved columns gives one planar row after
                    // another.
                    const ptrdiff_t step = in.row < 0 ? -1 : 1;
                    const bool backwards = in.channel != step;
                    transpose(bytes_, in.at(y, x) + (backwards ? (channels - 1) * in.channel : 0),
                              step, in.pixel, bytes, tile.columns,
                              {tile.rows * channels, tile.columns});
                    planes.pitch *= channels;
                    for (int c = 0; c < channels; ++c) {
                      planes.plane[c] = bytes + (backwards ? channels - 1 - c : c) * tile.columns;
                    }
                  } else {
                    WritablePlanes to{{}, tile.columns};
                    for (int c = 0; c < channels; ++c) {
                      planes.plane[c] = to.plane[c] = bytes + c * tile.rows * tile.columns;
                    }
                    read_planes(bytes_, in, y, x, tile, to);
                  }
                  write(planes, y, x, tile);
                });
}

}  // namespace headrace::kernels
