// Picks the way to resample, and brings tensors and row sources into the form that it takes.
#include "kernels/resample.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace headrace::kernels {
namespace {

// The rows of an image in memory. Those that are not planar already pass through a ring.
class ImageRows final : public RowSource {
 public:
  ImageRows(const Image& image, Arena& arena)
      : image_(image), direct_(image.pixel == 1 && image.width >= kWidestVector), arena_(arena) {
    height = static_cast<int>(image.height);
    width = static_cast<int>(image.width);
    channels = image.channels;
  }

  void point_at(uint8_t* data) { image_.data = data; }

  Rows start(int keep) override {
    Rows rows{{}, image_.row};
    for (int c = 0; c < channels; ++c) rows.plane[c] = image_.data + c * image_.channel;
    if (direct_) return rows;
    keep_ = keep;
    ready_ = 0;
    const ptrdiff_t pitch = (width + 63) / 64 * 64 | 64;
    mask_ = std::bit_ceil(static_cast<uint32_t>(std::min(keep, height))) - 1;
    ring_.pitch = pitch * channels;
    if (!ring_.plane[0])
      ring_.plane[0] = arena_.allocate<uint8_t>((mask_ + size_t{1}) * ring_.pitch);
    for (int c = 0; c < channels; ++c) rows.plane[c] = ring_.plane[c] = ring_.plane[0] + c * pitch;
    return {rows.plane, ring_.pitch, mask_};
  }

  Status advance(int end) override {
    if (direct_) return {};
    for (ready_ = std::max(ready_, end - keep_); ready_ < end; ++ready_) {
      WritablePlanes to = ring_;
      for (int c = 0; c < channels; ++c) to.plane[c] += (ready_ & mask_) * ring_.pitch;
      read_planes(loops_, image_, ready_, 0, {1, width}, to);
    }
    return {};
  }

 private:
  const ByteLoops& loops_ = HR_DISPATCH(kByteLoops);
  Image image_;
  bool direct_;
  Arena& arena_;
  WritablePlanes ring_;
  uint32_t mask_ = 0;
  int keep_ = 0;
  int ready_ = 0;
};

bool is_8bit_image(DType in, const Resampling& how) {
  return in == DType::u8 && how.dtype == DType::u8 && how.axes == 2;
}

// Whether a PixelWriter can apply the Store.
bool writes_directly(const Destination& out, int y_axis) {
  const bool spatial = out.store.axis == y_axis || out.store.axis == y_axis + 1;
  return PixelWriter::writes(out.tensor.dtype) && !(spatial && out.store.mean.size() > 1);
}

// With a negative `channel_axis` the image has one channel.
Image image_of(const Tensor& tensor, int y_axis, int channel_axis) {
  Image image{tensor.data, tensor.shape[y_axis],  tensor.shape[y_axis + 1],
              1,           tensor.stride[y_axis], tensor.stride[y_axis + 1]};
  if (channel_axis >= 0) {
    image.channels = static_cast<int>(tensor.shape[channel_axis]);
    image.channel = tensor.stride[channel_axis];
  }
  return image;
}

// A planar copy of an image whose rows cannot be read quickly one at a time.
Tensor allocate_planar(Tensor like, int y_axis, int channel_axis, Arena& arena) {
  like.data = arena.allocate<uint8_t>(like.count());
  like.stride[y_axis + 1] = 1;
  like.stride[y_axis] = like.shape[y_axis + 1];
  if (channel_axis >= 0) like.stride[channel_axis] = like.shape[y_axis] * like.shape[y_axis + 1];
  return like;
}

void resample_fixed(Tensor in, const Destination& out, const Resampling& how, Arena& arena) {
  const int y_axis = how.first_axis, channel_axis = find_channel_axis(in, y_axis);
  std::array<AxisPart, 2> parts;
  for (int i = 0; i < 2; ++i) {
    parts[i] = {how.map[i], out.tensor.shape[y_axis + i], in.shape[y_axis + i], i == 1};
    const int64_t skipped = parts[i].trim();
    in.narrow(y_axis + i, skipped, parts[i].source_extent);
  }
  Tensor frame = in;
  std::array<int64_t, kMaxRank> frames = in.shape;
  for (int axis = 0; axis < in.rank; ++axis) {
    const bool in_frame = axis == y_axis || axis == y_axis + 1 || axis == channel_axis;
    (in_frame ? frames : frame.shape)[axis] = 1;
  }
  const bool transposed = image_of(in, y_axis, channel_axis).transposed();
  if (transposed) frame = allocate_planar(frame, y_axis, channel_axis, arena);

  ImageRows rows(image_of(frame, y_axis, channel_axis), arena);
  FixedResampler resampler(parts[0], parts[1], image_of(out.tensor, y_axis, channel_axis), arena);
  for_each_index(frames, in.rank, [&](const auto& index) {
    Tensor from = in;
    Destination to = out;
    for (int axis = 0; axis < in.rank; ++axis) {
      if (frames[axis] == 1) continue;
      from.narrow(axis, index[axis], 1);
      to.narrow(axis, index[axis], 1);
    }
    if (transposed) convert(from, frame, {});
    rows.point_at(transposed ? frame.data : from.data);
    // Rows in memory cannot fail.
    static_cast<void>(resampler.run(rows, to.tensor.data, to.tensor.dtype, to.store));
  });
}

// Resamples one of two axes, `first`, into floats, and then the other.
void resample_in_turn(const Tensor& in, const Destination& out, const Resampling& how, int first,
                      bool clips, Arena& arena) {
  const int axis = how.first_axis + first;
  Tensor between = in;
  between.shape[axis] = out.tensor.shape[axis];
  between = allocate_like(between, DType::f32, arena);
  resample_general(in, {between, {}}, {axis, 1, {how.map[first]}, DType::f32}, arena);
  for (float& value :
       std::span(reinterpret_cast<float*>(between.data), clips ? between.count() : 0)) {
    value = std::clamp(value, 0.0F, 255.0F);
  }
  resample_general(between, out, {how.first_axis + 1 - first, 1, {how.map[1 - first]}, how.dtype},
                   arena);
}

// Whether the usual order would multiply rows only for most of their columns to go.
bool is_cheaper_across_first(DType in, const Resampling& how) {
  if (how.axes != 2 || !fits_float(in) || !fits_float(how.dtype)) return false;
  const AxisMap &y = how.map[0], &x = how.map[1];
  return y.filter != Filter::nearest && x.filter != Filter::nearest &&
         static_cast<double>(y.size) > 4 * std::abs(y.end - y.begin) &&
         std::abs(x.end - x.begin) > 4 * static_cast<double>(x.size);
}

void resample_floats(const Tensor& in, const Destination& out, const Resampling& how,
                     Arena& arena) {
  const auto [first, clips] = order_of_axes(in.dtype, how);
  if (first >= 0) return resample_in_turn(in, out, how, first, clips, arena);
  resample_general(in, out, how, arena);
}

// The whole image, as planes in the arena.
Status read_all(RowSource& in, Tensor& image, Arena& arena) {
  image = allocate_planar({nullptr, DType::u8, 3, {in.height, in.width, in.channels}}, 0, 2, arena);
  const Rows rows = in.start(1);
  for (int y = 0; y < in.height; ++y) {
    if (Status status = in.advance(y + 1); !status.ok()) return status;
    for (int c = 0; c < in.channels; ++c) {
      std::memcpy(image.data + y * image.stride[0] + c * image.stride[2], rows.row(c, y), in.width);
    }
  }
  return {};
}

}  // namespace

bool takes_fixed_point(DType in, const Resampling& how) {
  const auto is_modest = [](const AxisMap& map) {
    return std::max(map.size, map.source_size) <= FixedResampler::kMaxExtent &&
           tap_length(map) <= FixedResampler::kMaxTaps;
  };
  return is_8bit_image(in, how) && is_modest(how.map[0]) && is_modest(how.map[1]);
}

int find_channel_axis(const Tensor& tensor, int y_axis) {
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (axis == y_axis || axis == y_axis + 1) continue;
    if (tensor.shape[axis] > 1 && tensor.shape[axis] <= kMaxChannels) return axis;
  }
  return -1;
}

AxisOrder order_of_axes(DType in, const Resampling& how) {
  const int clipped = is_8bit_image(in, how) ? clipped_pass(how.map[0], how.map[1]) : -1;
  if (clipped >= 0) return {clipped, true};
  return {is_cheaper_across_first(in, how) ? 1 : -1, false};
}

void resample(const Tensor& in, const Tensor& out, const Resampling& how, const Store& store,
              Arena& arena) {
  if (out.count() == 0) return;
  if (in.count() == 0) {
    constexpr double kNothing[] = {0};
    return fill(out, 0, kNothing);
  }
  if (!takes_fixed_point(in.dtype, how)) return resample_floats(in, {out, store}, how, arena);
  if (writes_directly({out, store}, how.first_axis))
    return resample_fixed(in, {out, store}, how, arena);
  const Tensor bytes = allocate_like(out, DType::u8, arena);
  resample_fixed(in, {bytes, {}}, how, arena);
  convert(bytes, out, store);
}

Status resample(RowSource& in, const Tensor& out, const Resampling& how, const Store& store,
                Arena& arena) {
  if (out.count() == 0 || in.height == 0 || in.width == 0 || how.first_axis != 0 ||
      !takes_fixed_point(DType::u8, how) || !writes_directly({out, store}, 0)) {
    Tensor image;
    Status status = read_all(in, image, arena);
    if (status.ok()) resample(image, out, how, store, arena);
    return status;
  }
  FixedResampler resampler({how.map[0], out.shape[0], in.height, false},
                           {how.map[1], out.shape[1], in.width, true}, image_of(out, 0, 2), arena);
  if (Status status = resampler.run(in, out.data, out.dtype, store); !status.ok()) return status;
  // Damage in the last rows is an error whether or not a tap reaches them.
  return in.advance(in.height);
}

}  // namespace headrace::kernels
