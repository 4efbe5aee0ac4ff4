// `convert` and `fill`: put the axes in the order of the output's memory, then pick a loop.
#include <algorithm>
#include <cstdlib>

#include "kernels/pixels.h"

namespace headrace::kernels {
namespace {

// Strides are in bytes. `parameter` is the step through the Store's mean and scale.
struct Axis {
  int64_t extent = 1;
  ptrdiff_t in = 0;
  ptrdiff_t out = 0;
  ptrdiff_t parameter = 0;
};

struct Position {
  uint8_t* in;
  uint8_t* out;
  ptrdiff_t parameter = 0;

  Position moved(const Axis& axis, int64_t steps) const {
    return {in + steps * axis.in, out + steps * axis.out, parameter + steps * axis.parameter};
  }
};

// The fewest axes that visit the same elements, with the output's strides positive and falling.
class Walk {
 public:
  Walk(const Tensor& in, const Tensor& out, const Store& store) : origin_{in.data, out.data} {
    for (int i = 0; i < out.rank; ++i) {
      Axis axis{out.shape[i], in.stride[i], out.stride[i],
                store.mean.size() > 1 && i == store.axis};
      if (axis.extent == 1) continue;
      if (axis.out < 0) {
        origin_ = origin_.moved(axis, axis.extent - 1);
        axis = {axis.extent, -axis.in, -axis.out, -axis.parameter};
      }
      int at = rank_++;
      for (; at > 0 && axes_[at - 1].out < axis.out; --at) axes_[at] = axes_[at - 1];
      axes_[at] = axis;
    }
    for (int i = rank_ - 1; i > 0; --i) {
      const Axis &outer = axes_[i - 1], &inner = axes_[i];
      if (outer.in == inner.in * inner.extent && outer.out == inner.out * inner.extent &&
          outer.parameter == 0 && inner.parameter == 0) {
        axes_[i].extent *= outer.extent;
        take(i - 1);
      }
    }
  }

  int rank() const { return rank_; }
  const Axis& operator[](int index) const { return axes_[index]; }

  // Removes an axis, for the caller to walk. A negative index gives one of extent 1.
  Axis take(int index) {
    if (index < 0) return {};
    const Axis axis = axes_[index];
    for (--rank_; index < rank_; ++index) axes_[index] = axes_[index + 1];
    return axis;
  }

  // The axis to walk together with `columns`: the next in the output, unless the input is
  // transposed, and only tiles along its own innermost axis would use whole cache lines.
  Axis take_rows(const Axis& columns) {
    int best = rank_ - 1;
    if (std::abs(columns.in) <= 32) return take(best);
    for (int i = rank_ - 2; i >= 0; --i) {
      if (axes_[i].extent > kMaxChannels && std::abs(axes_[i].in) < std::abs(axes_[best].in))
        best = i;
    }
    return take(best);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    std::array<int64_t, kMaxRank> shape{};
    for (int i = 0; i < rank_; ++i) shape[i] = axes_[i].extent;
    for_each_index(shape, rank_, [&](const auto& index) {
      Position position = origin_;
      for (int i = 0; i < rank_; ++i) position = position.moved(axes_[i], index[i]);
      visit(position);
    });
  }

 private:
  Position origin_;
  std::array<Axis, kMaxRank> axes_;
  int rank_ = 0;
};

// Converts u8 images. False, with nothing done, if the axes do not form any.
bool convert_pixels(Walk walk, DType type, const Store& store) {
  int channel_axis = -1;
  for (int i = 0; i < walk.rank(); ++i) {
    const bool innermost = std::abs(walk[i].in) == 1 || walk[i].out == size_of(type);
    if (walk[i].parameter != 0) {
      if (walk[i].extent > kMaxChannels) return false;
      channel_axis = i;
      break;
    }
    if (innermost && walk[i].extent <= kMaxChannels) channel_axis = i;
  }
  const Axis channels = walk.take(channel_axis);
  const Axis columns = walk.take(walk.rank() - 1);
  const Axis rows = walk.take_rows(columns);
  if (columns.extent < 8) return false;

  const int count = static_cast<int>(channels.extent);
  float mean[kMaxChannels], scale[kMaxChannels];
  Store ordered = store;
  if (channels.parameter < 0) {
    std::reverse_copy(store.mean.begin(), store.mean.end(), mean);
    std::reverse_copy(store.scale.begin(), store.scale.end(), scale);
    ordered.mean = {mean, store.mean.size()};
    ordered.scale = {scale, store.scale.size()};
  }
  walk.for_each([&](const Position& at) {
    const Image in{at.in, rows.extent, columns.extent, count, rows.in, columns.in, channels.in};
    const Image out{at.out,   rows.extent, columns.extent, count,
                    rows.out, columns.out, channels.out};
    PixelWriter(out, type, ordered).write(in);
  });
  return true;
}

constexpr int64_t kTile = 1024;  // elements

// Calls `visit(position, extent)` for tiles of at most kTile elements.
template <class Visit>
void for_each_tile(const Walk& walk, const Axis& rows, const Axis& columns, Visit visit) {
  const bool transposed = std::abs(columns.in) > 32 && std::abs(rows.in) < std::abs(columns.in);
  const int64_t width =
      std::min(columns.extent, transposed ? std::max<int64_t>(32, kTile / rows.extent) : kTile);
  const int64_t height = kTile / width;
  walk.for_each([&](const Position& origin) {
    for (int64_t y = 0; y < rows.extent; y += height) {
      for (int64_t x = 0; x < columns.extent; x += width) {
        visit(origin.moved(rows, y).moved(columns, x),
              Extent{std::min(height, rows.extent - y), std::min(width, columns.extent - x)});
      }
    }
  });
}

void copy(Walk walk, int64_t size) {
  // Elements that are neighbours on both sides move as one.
  if (const int last = walk.rank() - 1;
      last >= 0 && walk[last].in == size && walk[last].out == size) {
    size *= walk.take(last).extent;
  }
  const Axis columns = walk.take(walk.rank() - 1);
  const Axis rows = walk.take_rows(columns);
  for_each_tile(walk, rows, columns, [&](const Position& at, Extent tile) {
    copy_grid({at.in, rows.in, columns.in}, {at.out, rows.out, columns.out}, tile, size);
  });
}

// A Store's mean and scale for each element of a tile. Most tiles have the same as the one before.
class TileParameters {
 public:
  TileParameters(const Store& store, const Axis& rows, const Axis& columns)
      : store_(store), row_step_(rows.parameter), column_step_(columns.parameter) {}

  void prepare(ptrdiff_t first, Extent tile) {
    if (first == first_ && tile.columns == tile_.columns && tile.rows <= tile_.rows) return;
    first_ = first;
    tile_ = tile;
    for (int64_t y = 0; y < tile.rows; ++y) {
      const ptrdiff_t row = first + y * row_step_;
      if (column_step_ == 0) {
        std::fill_n(mean + y * tile.columns, tile.columns, store_.mean[row]);
        std::fill_n(scale + y * tile.columns, tile.columns, store_.scale[row]);
        continue;
      }
      for (int64_t x = 0; x < tile.columns; ++x) {
        mean[y * tile.columns + x] = store_.mean[row + x * column_step_];
        scale[y * tile.columns + x] = store_.scale[row + x * column_step_];
      }
    }
  }

  float mean[kTile];
  float scale[kTile];

 private:
  const Store& store_;
  ptrdiff_t row_step_;
  ptrdiff_t column_step_;
  ptrdiff_t first_ = 0;
  Extent tile_;
};

// Casts tiles through the type `Work`, whose dtype is `work`.
template <class Work>
void cast(Walk walk, DType from, DType work, DType to, const Store& store,
          const Casts<Work>& casts) {
  const Axis columns = walk.take(walk.rank() - 1);
  const Axis rows = walk.take_rows(columns);
  const int64_t from_size = size_of(from), to_size = size_of(to);
  const bool normalises = !store.mean.empty();
  TileParameters parameters(store, rows, columns);
  alignas(kWidestVector) Work values[kTile];
  alignas(kWidestVector) uint8_t packed[kTile * 8];

  const auto is_work = [&](DType type, const uint8_t* data) {
    return type == work && reinterpret_cast<uintptr_t>(data) % sizeof(Work) == 0;
  };
  const auto cast_run = [&](const uint8_t* in, uint8_t* out, int64_t count, int64_t element) {
    Work* last = is_work(to, out) && out != packed ? reinterpret_cast<Work*>(out) : values;
    const Work* result = nullptr;
    if (is_work(from, in) && in != packed) {
      result = reinterpret_cast<const Work*>(in);
    } else {
      Work* wide = normalises ? values : last;
      casts.widen(from, in, wide, count);
      result = wide;
    }
    if (normalises) {
      casts.normalise(result, last, parameters.mean + element, parameters.scale + element,
                      store.shift, count);
      result = last;
    }
    if (static_cast<const void*>(result) != out) casts.narrow(to, result, out, count);
  };

  for_each_tile(walk, rows, columns, [&](const Position& at, Extent tile) {
    if (normalises) parameters.prepare(at.parameter, tile);
    const bool in_runs = columns.in == from_size, out_runs = columns.out == to_size;
    if (in_runs && out_runs && tile.columns >= 64) {
      for (int64_t y = 0; y < tile.rows; ++y) {
        cast_run(at.in + y * rows.in, at.out + y * rows.out, tile.columns, y * tile.columns);
      }
      return;
    }
    const ptrdiff_t in_pitch = tile.columns * from_size, out_pitch = tile.columns * to_size;
    const bool gathers = !in_runs || (tile.rows > 1 && rows.in != in_pitch);
    const bool scatters = !out_runs || (tile.rows > 1 && rows.out != out_pitch);
    if (gathers)
      copy_grid({at.in, rows.in, columns.in}, {packed, in_pitch, from_size}, tile, from_size);
    cast_run(gathers ? packed : at.in, scatters ? packed : at.out, tile.rows * tile.columns, 0);
    if (scatters)
      copy_grid({packed, out_pitch, to_size}, {at.out, rows.out, columns.out}, tile, to_size);
  });
}

bool is_float(DType type) { return type == DType::f16 || type == DType::f32 || type == DType::f64; }

// A type in which a conversion rounds no more than it has to.
DType work_type(DType from, DType to, bool normalises) {
  if (to == DType::f64) return DType::f64;
  if (normalises || to == DType::f32 || fits_float(from)) return DType::f32;
  if (from == DType::f64) return DType::f64;
  // Integers that float32 would round are past the range of float16.
  return is_float(to) ? DType::f32 : DType::i64;
}

}  // namespace

void convert(const Tensor& in, const Tensor& out, const Store& store) {
  if (out.count() == 0) return;
  const Walk walk(in, out, store);
  const bool normalises = !store.mean.empty();
  const bool copies = in.dtype == out.dtype && !normalises;
  if (copies && size_of(in.dtype) == 1) {
    if (convert_pixels(walk, DType::u8, store)) return;
  } else if (in.dtype == DType::u8 && PixelWriter::writes(out.dtype)) {
    if (convert_pixels(walk, out.dtype, store)) return;
  }
  if (copies) return copy(walk, size_of(in.dtype));

  const CastLoops& loops = HR_DISPATCH(kCastLoops);
  const DType work = work_type(in.dtype, out.dtype, normalises);
  if (work == DType::f32) return cast(walk, in.dtype, work, out.dtype, store, loops.floats);
  if (work == DType::f64) return cast(walk, in.dtype, work, out.dtype, store, loops.doubles);
  cast(walk, in.dtype, work, out.dtype, store, loops.integers);
}

void fill(const Tensor& out, int axis, std::span<const double> values) {
  if (out.count() == 0) return;
  const int64_t size = size_of(out.dtype);
  const int64_t count = static_cast<int64_t>(values.size());
  const auto& casts = HR_DISPATCH(kCastLoops).doubles;
  constexpr int64_t kBytes = 4096;
  alignas(kWidestVector) uint8_t pattern[kBytes];
  for (int64_t first = 0; first < count; first += kBytes / size) {
    const int64_t length = std::min(kBytes / size, count - first);
    casts.narrow(out.dtype, values.data() + first, pattern, length);
    Tensor part = out, in = out;
    in.data = pattern;
    in.stride = {};
    if (count > 1) {
      part.narrow(axis, first, length);
      in.stride[axis] = size;
    }

    // Repeat the values as far as the output's innermost axes are free of gaps, to copy long runs.
    Walk walk(in, part, {});
    int64_t period = size;
    if (const int last = walk.rank() - 1;
        last >= 0 && walk[last].in == size && walk[last].out == size) {
      period *= walk.take(last).extent;
    }
    const int last = walk.rank() - 1;
    if (last < 0 || walk[last].in != 0 || walk[last].out != period) {
      copy(Walk(in, part, {}), size);
      continue;
    }
    const int64_t run = period * walk.take(last).extent;
    const int64_t piece = std::min(run, kBytes / period * period);
    alignas(kWidestVector) uint8_t repeated[kBytes];
    const uint8_t* source = nullptr;
    walk.for_each([&](const Position& at) {
      if (std::exchange(source, at.in) != at.in) {
        std::memcpy(repeated, at.in, period);
        for (int64_t done = period; done < piece; done *= 2) {
          std::memcpy(repeated + done, repeated, std::min(done, piece - done));
        }
      }
      for (int64_t done = 0; done < run; done += piece) {
        std::memcpy(at.out + done, repeated, std::min(piece, run - done));
      }
    });
  }
}

}  // namespace headrace::kernels
