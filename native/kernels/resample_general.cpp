// Resampling of any type over one to three axes, outermost axis first, in floating point.
#include <algorithm>
#include <type_traits>

#include "kernels/resample.h"

namespace headrace::kernels {
namespace {

// Past this many taps, the rounding of a float32 sum would show.
constexpr int64_t kMaxFloatTaps = 512;

// A sample as volumes of depth x height x width pixels, each a packed run of elements. An axis that
// the sample lacks has index -1. With one spatial axis, the one before it serves as the height.
struct Axes {
  explicit Axes(const Resampling& how)
      : x(how.first_axis + how.axes - 1),
        y(x - 1),
        z(how.axes == 3 ? x - 2 : -1),
        outer(std::max(z >= 0 ? z : y, 0)) {}

  int x;
  int y;
  int z;
  int outer;  // how many come before these
};

int64_t extent(const Tensor& tensor, int axis) { return axis < 0 ? 1 : tensor.shape[axis]; }
int64_t stride(const Tensor& tensor, int axis) { return axis < 0 ? 0 : tensor.stride[axis]; }

int64_t count_from(const Tensor& tensor, int first_axis) {
  int64_t count = 1;
  for (int axis = first_axis; axis < tensor.rank; ++axis) count *= tensor.shape[axis];
  return count;
}

bool packed_from(const Tensor& tensor, int first_axis) {
  int64_t step = size_of(tensor.dtype);
  for (int axis = tensor.rank - 1; axis >= first_axis; step *= tensor.shape[axis--]) {
    if (tensor.shape[axis] > 1 && tensor.stride[axis] != step) return false;
  }
  return true;
}

// What the two methods below share: the shape of the work, and the way to the output.
class Volumes {
 protected:
  Volumes(const Tensor& in, const Tensor& out, const Resampling& how, int64_t block_rows,
          Arena& arena)
      : axes_(how),
        in_(in),
        run_(count_from(in, axes_.x + 1)),
        in_row_(count_from(in, axes_.x)),
        out_row_(count_from(out, axes_.x)),
        dtype_(how.dtype),
        rounded_(arena.allocate<uint8_t>(block_rows * out_row_ * size_of(how.dtype))) {}

  // Stores `count` rows of results, from row `y` of the slice `out`.
  void emit(void* rows, DType type, ptrdiff_t pitch, Destination out, int64_t y,
            int64_t count) const {
    if (axes_.y >= 0) out.narrow(axes_.y, y, count);
    Tensor results = out.tensor;
    results.data = static_cast<uint8_t*>(rows);
    results.dtype = type;
    results.pack();
    if (axes_.y >= 0) results.stride[axes_.y] = pitch;
    if (type != dtype_ && (out.tensor.dtype != dtype_ || !out.store.mean.empty())) {
      Tensor rounded = results;
      rounded.data = rounded_;
      rounded.dtype = dtype_;
      rounded.pack();
      convert(results, rounded, {});
      results = rounded;
    }
    out.store.cold = false;  // blocks are too small to stream
    convert(results, out.tensor, out.store);
  }

  Destination slice(Destination out, int64_t z) const {
    if (axes_.z >= 0) out.narrow(axes_.z, z, 1);
    return out;
  }

  const Axes axes_;
  const Tensor in_;  // for its type, shape and strides
  const int64_t run_;
  const int64_t in_row_;
  const int64_t out_row_;

 private:
  const DType dtype_;
  uint8_t* const rounded_;
};

// The spatial axes, innermost last. Those that the sample lacks have none.
using Parts = std::array<const AxisPart*, 3>;

// Copies the nearest pixels, with no arithmetic, so that every value of every type survives.
class Picker : Volumes {
 public:
  Picker(const Tensor& in, const Tensor& out, const Resampling& how, const Parts& parts,
         Arena& arena)
      : Volumes(in, out, how, kRows, arena),
        rows_(arena.allocate<uint8_t>(kRows * out_row_ * size_of(in.dtype))) {
    const int axis[] = {axes_.z, axes_.y, axes_.x};
    for (int i = 0; i < 3; ++i) {
      const int64_t count = extent(out, axis[i]);
      offsets_[i] = {
          parts[i] ? compute_taps<float>(*parts[i], arena).start : arena.allocate<int64_t>(count),
          static_cast<size_t>(count)};
      for (int64_t at = 0; at < count; ++at) {
        const int64_t index = parts[i] ? offsets_[i][at] : at;
        offsets_[i][at] =
            std::clamp<int64_t>(index, 0, extent(in, axis[i]) - 1) * stride(in, axis[i]);
      }
    }
  }

  void run(const uint8_t* in, const Destination& out) {
    const int64_t pitch = out_row_ * size_of(in_.dtype), height = std::ssize(offsets_[1]);
    for (int64_t z = 0; z < std::ssize(offsets_[0]); ++z) {
      for (int64_t y = 0; y < height; y += kRows) {
        const int64_t count = std::min(kRows, height - y);
        for (int64_t i = 0; i < count; ++i) {
          gather(in + offsets_[0][z] + offsets_[1][y + i], offsets_[2], run_ * size_of(in_.dtype),
                 rows_ + i * pitch);
        }
        emit(rows_, in_.dtype, pitch, slice(out, z), y, count);
      }
    }
  }

 private:
  static constexpr int64_t kRows = 8;
  uint8_t* rows_;
  std::array<std::span<int64_t>, 3> offsets_;
};

template <class Work>
class Filterer : Volumes {
 public:
  Filterer(const Tensor& in, const Tensor& out, const Resampling& how, const Parts& parts,
           Arena& arena)
      : Volumes(in, out, how, block_rows(in, out, how), arena),
        block_rows_(block_rows(in, out, how)),
        z_(reaches(parts[0], 1, arena)),
        y_(reaches(parts[1], extent(out, axes_.y), arena)),
        x_(reaches(parts[2], 0, arena)),
        in_pitch_(padded(in_row_)),
        out_pitch_(padded(out_row_)) {
    int64_t longest = 1;
    for (const auto& reach : z_) longest = std::max(longest, reach.length);
    for (const auto& reach : y_) longest = std::max(longest, reach.length);
    sources_ = arena.allocate<const uint8_t*>(longest);
    if (axes_.z >= 0) slice_ = arena.allocate<Work>(extent(in, axes_.y) * in_row_);
    blended_ = arena.allocate<Work>(block_rows_ * in_pitch_);
    results_ = arena.allocate<Work>(block_rows_ * out_pitch_);
    if (block_rows_ == 1) return;
    woven_in_ = arena.allocate<Work>(block_rows_ * in_pitch_);
    woven_out_ = arena.allocate<Work>(block_rows_ * out_pitch_);
    // Rows past the last are filtered too, and must not hold subnormals, which are slow.
    const int64_t filled = std::min(block_rows_, std::ssize(y_));
    std::fill(blended_ + filled * in_pitch_, blended_ + block_rows_ * in_pitch_, Work{});
  }

  void run(const uint8_t* in, const Destination& out) {
    if (axes_.z < 0) return run_slice(in, in_.dtype, stride(in_, axes_.y), out);
    for (int64_t z = 0; z < std::ssize(z_); ++z) {
      for (int64_t y = 0; y < extent(in_, axes_.y); ++y) {
        blend(in + y * stride(in_, axes_.y), in_.dtype, axes_.z, stride(in_, axes_.z), z_[z],
              slice_ + y * in_row_);
      }
      run_slice(reinterpret_cast<uint8_t*>(slice_), kWork, in_row_ * sizeof(Work), slice(out, z));
    }
  }

 private:
  static constexpr bool kSingle = std::is_same_v<Work, float>;
  static constexpr DType kWork = kSingle ? DType::f32 : DType::f64;
  static constexpr Work kOne = 1;

  // An odd number of cache lines, so that rows do not compete for the same sets.
  static int64_t padded(int64_t count) { return (count + 15) / 16 * 16 | 16; }

  // Pixels too short to fill vectors are filtered several rows at a time, a row to an element.
  static int64_t block_rows(const Tensor& in, const Tensor& out, const Resampling& how) {
    const Axes axes(how);
    const bool weaves = kSingle && count_from(in, axes.x + 1) < 32 && extent(out, axes.y) >= 4;
    return weaves ? HR_DISPATCH(kFloatLoops).woven_rows : 1;
  }

  // With no `part`, each of `count` outputs takes the pixel of its own index.
  static std::span<Reach<Work>> reaches(const AxisPart* part, int64_t count, Arena& arena) {
    if (part) count = part->count;
    const std::span<Reach<Work>> all(arena.allocate<Reach<Work>>(count), count);
    if (!part) {
      for (int64_t i = 0; i < count; ++i) all[i] = {i, 1, &kOne};
      return all;
    }
    const Taps<double> taps = compute_taps<double>(*part, arena);
    Work* weight = arena.allocate<Work>(taps.length * count);
    for (int64_t i = 0; i < count; ++i, weight += taps.length) {
      for (int64_t k = 0; k < taps.length; ++k)
        weight[k] = static_cast<Work>(taps.weight[k * count + i]);
      int64_t begin = 0, end = taps.length;
      while (begin + 1 < end && weight[begin] == 0) ++begin;
      while (begin + 1 < end && weight[end - 1] == 0) --end;
      all[i] = {taps.start[i] + begin, end - begin, weight + begin};
    }
    return all;
  }

  const Sums<Work>& sums() const {
    if constexpr (kSingle) {
      return loops_.floats;
    } else {
      return loops_.doubles;
    }
  }

  void blend(const uint8_t* in, DType type, int axis, ptrdiff_t step, const Reach<Work>& reach,
             Work* to) {
    for (int64_t k = 0; k < reach.length; ++k) {
      sources_[k] = in + std::clamp<int64_t>(reach.start + k, 0, extent(in_, axis) - 1) * step;
    }
    sums().blend(type, sources_, reach.weight, reach.length, to, in_row_);
  }

  void filter_block() {
    const int64_t width = in_.shape[axes_.x], count = std::ssize(x_);
    if (block_rows_ == 1) return sums().filter(blended_, width, run_, x_.data(), count, results_);
    if constexpr (kSingle) {
      loops_.weave(blended_, in_pitch_, in_row_, woven_in_);
      sums().filter(woven_in_, width, run_ * block_rows_, x_.data(), count, woven_out_);
      loops_.unweave(woven_out_, out_row_, results_, out_pitch_);
    }
  }

  void run_slice(const uint8_t* in, DType type, ptrdiff_t pitch, const Destination& out) {
    for (int64_t y = 0; y < std::ssize(y_); y += block_rows_) {
      const int64_t count = std::min(block_rows_, std::ssize(y_) - y);
      for (int64_t i = 0; i < count; ++i)
        blend(in, type, axes_.y, pitch, y_[y + i], blended_ + i * in_pitch_);
      filter_block();
      emit(results_, kWork, out_pitch_ * sizeof(Work), out, y, count);
    }
  }

  const FloatLoops& loops_ = HR_DISPATCH(kFloatLoops);
  const int64_t block_rows_;
  const std::span<Reach<Work>> z_;
  const std::span<Reach<Work>> y_;
  const std::span<Reach<Work>> x_;
  const int64_t in_pitch_;
  const int64_t out_pitch_;
  const uint8_t** sources_ = nullptr;
  Work* slice_ = nullptr;
  Work* blended_ = nullptr;
  Work* woven_in_ = nullptr;
  Work* woven_out_ = nullptr;
  Work* results_ = nullptr;
};

// Runs `Method` on each volume. `readable` is the type that it needs its input in.
template <class Method>
void run_volumes(const Tensor& in, DType readable, const Destination& out, const Resampling& how,
                 const Parts& parts, Arena& arena) {
  // Planar channels are resampled one by one, like the axes before the spatial ones.
  const Axes axes(how);
  const bool planar = !packed_from(in, axes.x) && in.stride[axes.x] == size_of(in.dtype);
  std::array<int64_t, kMaxRank> volumes;
  Tensor volume = in, out_volume = out.tensor;
  for (int axis = 0; axis < in.rank; ++axis) {
    const bool looped = axis < axes.outer || (planar && axis > axes.x);
    volumes[axis] = looped ? in.shape[axis] : 1;
    if (looped) volume.shape[axis] = out_volume.shape[axis] = 1;
  }
  const bool repacks = readable != in.dtype || !packed_from(volume, axes.x);
  const Tensor packed = repacks ? allocate_like(volume, readable, arena) : volume;

  Method method(packed, out_volume, how, parts, arena);
  for_each_index(volumes, in.rank, [&](const auto& index) {
    Tensor from = in;
    Destination to = out;
    for (int axis = 0; axis < in.rank; ++axis) {
      if (volumes[axis] == 1) continue;
      from.narrow(axis, index[axis], 1);
      to.narrow(axis, index[axis], 1);
    }
    if (repacks) convert(from, packed, {});
    method.run(repacks ? packed.data : from.data, to);
  });
}

}  // namespace

bool is_all_nearest(const Resampling& how) {
  return std::all_of(how.map.begin(), how.map.begin() + how.axes,
                     [](const AxisMap& map) { return map.filter == Filter::nearest; });
}

bool sums_in_float(DType in, const Resampling& how) {
  return fits_float(in) && fits_float(how.dtype) &&
         std::all_of(how.map.begin(), how.map.begin() + how.axes,
                     [](const AxisMap& map) { return tap_length(map) <= kMaxFloatTaps; });
}

void resample_general(Tensor in, const Destination& out, const Resampling& how, Arena& arena) {
  std::array<AxisPart, 3> spatial;
  Parts parts{};
  for (int i = 0; i < how.axes; ++i) {
    const int axis = how.first_axis + i;
    spatial[i] = {how.map[i], out.tensor.shape[axis], in.shape[axis], i == how.axes - 1};
    const int64_t skipped = spatial[i].trim();
    in.narrow(axis, skipped, spatial[i].source_extent);
    parts[3 - how.axes + i] = &spatial[i];
  }
  if (is_all_nearest(how)) return run_volumes<Picker>(in, in.dtype, out, how, parts, arena);

  const bool direct = in.dtype == DType::u8 || in.dtype == DType::u16 || in.dtype == DType::i16;
  const DType readable = direct ? in.dtype : fits_float(in.dtype) ? DType::f32 : DType::f64;
  (sums_in_float(in.dtype, how)
       ? run_volumes<Filterer<float>>
       : run_volumes<Filterer<double>>)(in, readable, out, how, parts, arena);
}

}  // namespace headrace::kernels
