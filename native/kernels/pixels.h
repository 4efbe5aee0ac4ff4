// Reading and writing images of 8-bit values, with up to four channels, by way of planar rows.
#pragma once

#include "kernels/strided.h"

namespace headrace::kernels {

// Strides are in bytes, and may be negative.
struct Image {
  uint8_t* data = nullptr;
  int64_t height = 1;
  int64_t width = 1;
  int channels = 1;
  ptrdiff_t row = 0;
  ptrdiff_t pixel = 0;
  ptrdiff_t channel = 0;

  uint8_t* at(int64_t y, int64_t x) const { return data + y * row + x * pixel; }

  // Whether the channels of an 8-bit image fill `step` bytes, in either order.
  bool interleaved_in(ptrdiff_t step) const {
    return (step == channels || step == -channels) &&
           (channels == 1 || channel == 1 || channel == -1);
  }

  // Whether the columns of an 8-bit image, not its rows, are consecutive in memory.
  bool transposed() const {
    return pixel != 1 && pixel != -1 && !interleaved_in(pixel) &&
           (row == 1 || row == -1 || interleaved_in(row));
  }
};

// Copies a block of a u8 image, with its corner at (y, x), to planes.
void read_planes(const ByteLoops& loops, const Image& in, int64_t y, int64_t x, Extent extent,
                 WritablePlanes to);

// Applies a Store, with one mean and scale per channel or one for all.
class PixelWriter {
 public:
  static bool writes(DType type) {
    return type == DType::u8 || type == DType::f16 || type == DType::f32;
  }

  PixelWriter(const Image& out, DType type, const Store& store);
  PixelWriter(const PixelWriter&) = delete;
  PixelWriter& operator=(const PixelWriter&) = delete;
  ~PixelWriter();

  // Whether channels can be written one at a time at no extra cost.
  bool planar() const { return planar_; }

  // Each takes the block of `out` with its corner at (y, x).
  void write(Planes from, int64_t y, int64_t x, Extent extent) const;
  void write_plane(int channel, const uint8_t* from, ptrdiff_t pitch, int64_t y, int64_t x,
                   Extent extent) const;

  // Whether a kernel may write the rows itself, in whole vectors, to `float_rows`.
  bool has_float_rows() const {
    return type_ == DType::f32 && planar_ && out_.pixel == sizeof(float) &&
           out_.width * out_.pixel % kWidestVector == 0;
  }
  FloatRows float_rows(int channel, int64_t y) const;

  // The whole of `out`, from a u8 image of the same shape.
  void write(const Image& in) const;

 private:
  // From interleaved pixels of `channels` bytes to ones that lie `out_.pixel` apart.
  void emit(const uint8_t* from, ptrdiff_t pitch, uint8_t* to, Extent extent, int channels,
            const Affine& affine) const;

  const ByteLoops& bytes_;
  const CastLoops& casts_;
  Image out_;
  DType type_;
  bool copies_;
  bool planar_;
  bool streaming_;
  Affine affine_[kMaxChannels];  // one per plane, or only the first
};

}  // namespace headrace::kernels
