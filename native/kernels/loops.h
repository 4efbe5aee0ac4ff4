// The inner loops, of which each target has its own build. All the rest is compiled once.
//
// Pitches are in bytes unless the pointer has another type, and may be negative.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena.h"
#include "core/rows.h"
#include "core/target.h"
#include "core/tensor.h"

namespace headrace::kernels {

inline constexpr int kMaxChannels = 4;  // of an 8-bit image on the fast paths
inline constexpr int kWidestVector = 64;
// Smaller outputs cost the cache little, and the fence after streaming would outweigh the gain.
inline constexpr int64_t kStreamingBytes = 64 << 10;

struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;
};

// One pointer per channel, to rows of consecutive bytes.
template <class Byte>
struct PlanesOf {
  Byte* plane[kMaxChannels] = {};
  ptrdiff_t pitch = 0;
};
using Planes = PlanesOf<const uint8_t>;
using WritablePlanes = PlanesOf<uint8_t>;

// Moves the bytes of 8-bit images. The arrays are indexed by the channel count less one.
struct ByteLoops {
  using Split = void (*)(const uint8_t* pixels, ptrdiff_t pitch, const WritablePlanes&, Extent);
  using Merge = void (*)(const Planes&, uint8_t* pixels, ptrdiff_t pitch, Extent);

  Split split[kMaxChannels];
  Split split_mirrored[kMaxChannels];  // `pixels` is still the lowest address of the row
  Merge merge[kMaxChannels];
  // Interleaved rows of at least kWidestVector pixels, as they are or mirrored. `from` is the
  // lowest address of the first row.
  using Move = void (*)(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
                        Extent);
  Move stream;  // of one channel, past the cache
  Move mirror[kMaxChannels];
  // The extent is that of `to`.
  void (*transpose)(const uint8_t* from, ptrdiff_t from_pitch, uint8_t* to, ptrdiff_t to_pitch,
                    Extent);
};

// (x - mean) * scale + shift for each byte of a row of interleaved pixels.
struct Affine {
  static constexpr int kPeriod = 12;  // a multiple of every channel count
  static constexpr int kLength = kPeriod + kWidestVector / 4;
  float mean[kLength];
  float scale[kLength];
  float shift;
};

// Casts of consecutive elements to and from a type to work in.
template <class Work>
struct Casts {
  void (*widen)(DType, const void* from, Work* to, int64_t count);
  void (*narrow)(DType, const Work* from, void* to, int64_t count);
  void (*normalise)(const Work* from, Work* to, const float* mean, const float* scale, float shift,
                    int64_t count);
};

struct CastLoops {
  Casts<float> floats;
  Casts<double> doubles;
  Casts<int64_t> integers;  // for integer types only, and with no `normalise`
  // To u8, f16 or f32.
  void (*normalise_bytes)(const uint8_t* from, ptrdiff_t from_pitch, DType, uint8_t* to,
                          ptrdiff_t to_pitch, Extent, const Affine&, bool streaming);
  void (*end_streaming)();  // orders streamed stores before later ones
};

// Output i of an axis is the sum over k < length of weight[k * count + i] * source[start[i] + k],
// with the index clamped to the source.
template <class Weight>
struct Taps {
  int64_t count = 0;
  int64_t length = 0;
  int64_t* start = nullptr;  // from -length to the source's extent
  Weight* weight = nullptr;
};

// The weights of the horizontal pass, in the order that one target wants them.
struct LineFilter {
  int groups = 0;  // of as many outputs as a vector has 32-bit sums
  int steps = 0;
  int pairs = 0;          // of taps that an output takes in one step
  bool one_load = false;  // serves all the steps
  const int32_t* offset = nullptr;
  const int32_t* pick = nullptr;
  const int32_t* weight = nullptr;
};

// Rows of one channel of a float32 output, and the Store's parameters for that channel.
struct FloatRows {
  uint8_t* data = nullptr;
  ptrdiff_t pitch = 0;
  float mean = 0;
  float scale = 1;
  float shift = 0;
  bool streaming = false;  // only where rows start on cache lines
  bool saturates = true;   // needless where no result can leave the range of a byte
};

// Resampling of 8-bit values. Weights have 14 fractional bits. A *line* holds (value - 128) with
// 7 fractional bits, which leaves room for a filter's overshoot; a *level* holds it with 8.
namespace fixed {
inline constexpr int kWeightBits = 14;
inline constexpr int kLines = 4;  // that the horizontal pass takes at once
// Elements after the end of a line, or of a row of outputs, that the loops may use.
inline constexpr int kSlack = kWidestVector;
}  // namespace fixed

struct VerticalLoops {
  // For each plane of `rows`, line[x] = sum of weight[k] * plane[offset[k] + x]. Rows under
  // kWidestVector long are read to that length.
  void (*blend_bytes)(const Rows& rows, int planes, const ptrdiff_t* offset, const int16_t* weight,
                      int count, int16_t* lines, ptrdiff_t line_pitch, int width);
  // The same for one plane of levels, which have slack, rounded to bytes.
  void (*blend_levels)(const int16_t* levels, const ptrdiff_t* offset, const int16_t* weight,
                       int count, uint8_t* to, int width);
  // Saturates a line to the range of a byte.
  void (*clip)(int16_t* line, int width);
};

struct HorizontalLoops {
  // Indices are not clamped: lines must be padded. Weights k and k + 1 share an int32.
  LineFilter (*plan)(const Taps<int32_t>& pairs, Arena&);
  void (*filter_to_bytes)(const LineFilter&, const int16_t* lines, ptrdiff_t line_pitch,
                          uint8_t* to, ptrdiff_t to_pitch);
  void (*filter_to_levels)(const LineFilter&, const int16_t* lines, ptrdiff_t line_pitch,
                           int16_t* to, ptrdiff_t to_pitch);
  // `filter_to_bytes` and `normalise_bytes` in one, so that the memory takes the stores while the
  // filter works. Rows must be a whole number of the widest vectors long.
  void (*filter_to_floats)(const LineFilter&, const int16_t* lines, ptrdiff_t line_pitch,
                           const FloatRows&);
};

// The taps of one output that have weight. Leaving the others out keeps a NaN from spreading.
template <class Work>
struct Reach {
  int64_t start = 0;
  int64_t length = 0;
  const Work* weight = nullptr;
};

// Resampling in floating point. Sums run in the order of the taps.
template <class Work>
struct Sums {
  // to[x] = sum of weight[k] * rows[k][x], from u8, u16, i16, f32 or Work.
  void (*blend)(DType, const uint8_t* const* rows, const Work* weight, int64_t count, Work* to,
                int64_t width);
  // Filters a row of `width` pixels, of `run` elements each, to `count` pixels.
  void (*filter)(const Work* from, int64_t width, int64_t run, const Reach<Work>*, int64_t count,
                 Work* to);
};

struct FloatLoops {
  Sums<float> floats;
  Sums<double> doubles;
  // Weaving makes one row out of `woven_rows`, with a vector in place of each element. It works on
  // four columns at a time, so rows need room for three more.
  int woven_rows;
  void (*weave)(const float* rows, ptrdiff_t pitch, int64_t width, float* woven);
  void (*unweave)(const float* woven, int64_t width, float* rows, ptrdiff_t pitch);
};

}  // namespace headrace::kernels

namespace headrace {

HR_PER_TARGET(extern const kernels::ByteLoops kByteLoops)
HR_PER_TARGET(extern const kernels::CastLoops kCastLoops)
HR_PER_TARGET(extern const kernels::VerticalLoops kVerticalLoops)
HR_PER_TARGET(extern const kernels::HorizontalLoops kHorizontalLoops)
HR_PER_TARGET(extern const kernels::FloatLoops kFloatLoops)

}  // namespace headrace
