// The step that decodes an image.
#include <algorithm>

#include "runtime/sample.h"

namespace headrace::runtime {
namespace {

// What each EXIF orientation does to the stored image: mirror it, then transpose it.
struct Turn {
  bool flip_rows, flip_columns, transpose;
};
constexpr std::array<Turn, 8> kTurns{{{false, false, false},
                                      {false, true, false},
                                      {true, true, false},
                                      {true, false, false},
                                      {false, false, true},
                                      {true, false, true},
                                      {true, true, true},
                                      {false, true, true}}};

}  // namespace

Status Sample::run(const DecodeStep& step, const Tensor* image) {
  Value& out = value(step.out);
  const Turn turn = kTurns.at(step.orientation.whole(row_) - 1);
  const std::array<int64_t, 2> stored{step.stored_height.whole(row_),
                                      step.stored_width.whole(row_)};
  std::array<int64_t, 2> start{step.top.whole(row_), step.left.whole(row_)};
  std::array<int64_t, 2> extent{out.tensor.shape[0], out.tensor.shape[1]};
  if (turn.transpose) {
    std::swap(start[0], start[1]);
    std::swap(extent[0], extent[1]);
  }
  if (turn.flip_rows) start[0] = stored[0] - start[0] - extent[0];
  if (turn.flip_columns) start[1] = stored[1] - start[1] - extent[1];
  const bool empty = out.tensor.count() == 0;
  if (empty) {  // the file is checked all the same
    start = {0, 0};
    extent = {1, 1};
  }
  for (int axis = 0; axis < 2; ++axis) {
    require(start[axis] >= 0 && start[axis] + extent[axis] <= stored[axis], "decode window");
  }

  Tensor window;
  if (image != nullptr) {
    require(image->shape[0] >= start[0] + extent[0] && image->shape[1] == stored[1],
            "library image size");
    window = *image;
    for (int axis = 0; axis < 2; ++axis) window.narrow(axis, start[axis], extent[axis]);
    if (out.on_gpu && !empty) window = gpu().upload(window, false);
  } else {
    RowSource* rows = nullptr;
    if (Status status = open(step, start, extent, rows, window); !status.ok() || empty)
      return status;
    if (rows != nullptr) {
      require(rows->channels == out.tensor.shape[2], "decoded channels");
      if (!turn.flip_rows && !turn.flip_columns && !turn.transpose) {
        out.stream = rows;
        out.decoder = blamed_;
        return {};
      }
      if (Status status = drain(*rows, window); !status.ok()) return status;
    }
  }
  if (empty) return {};
  require(window.shape[2] == out.tensor.shape[2], "decoded channels");
  if (turn.flip_rows) window.flip(0);
  if (turn.flip_columns) window.flip(1);
  if (turn.transpose) {
    std::swap(window.shape[0], window.shape[1]);
    std::swap(window.stride[0], window.stride[1]);
  }
  out.tensor = turn.transpose && !out.on_gpu ? with_planar_rows(window) : window;
  return {};
}

// Gives `rows` on the CPU, and `window` on the GPU.
Status Sample::open(const DecodeStep& step, std::array<int64_t, 2> start,
                    std::array<int64_t, 2> extent, RowSource*& rows, Tensor& window) {
  const Tensor& encoded = value(step.in).tensor;
  jpeg::Request request;
  request.top = static_cast<int>(start[0]);
  request.left = static_cast<int>(start[1]);
  request.height = static_cast<int>(extent[0]);
  request.width = static_cast<int>(extent[1]);
  if (step.colour <= static_cast<int>(jpeg::Colour::ycbcr)) {
    request.colour = static_cast<jpeg::Colour>(step.colour);
  } else if (value(step.out).tensor.shape[2] == 1) {
    request.colour = jpeg::Colour::grey;
  }
  const Bytes file{encoded.data, static_cast<size_t>(encoded.count())};
  Cost& cost = costs_[blamed_];
  Hash key;
  if (program_.index) {
    const int64_t before = clock();
    key = program_.index->key_of(file);
    request.index = program_.index->find(key, arena_);
    cost.lookup = clock() - before;
  }
  jpeg::Opened opened;
  jpeg::Timing* const timing = timed_ ? &cost.decoding : nullptr;
  const Value& out = value(step.out);
  Tensor* const wanted = out.tensor.count() > 0 ? &window : nullptr;
  Status status =
      out.on_gpu ? gpu().decode(at(kWorking), file, request, arena_, wanted, opened.index, timing)
                 : jpeg::open(file, request, arena_, opened, timing);
  if (!status.ok()) return status;
  (!request.index.empty() && opened.index.empty() ? cost.hit : cost.miss) = 1;
  if (program_.index) program_.index->insert(key, opened.index, file.size());
  rows = opened.rows;
  return {};
}

// Decodes all of `source`, and describes its planes as an HWC tensor.
Status Sample::drain(RowSource& source, Tensor& image) {
  const Rows rows = source.start(source.height);
  if (Status status = source.advance(source.height); !status.ok()) return status;
  const auto gap = [&](int c) {
    return reinterpret_cast<intptr_t>(rows.plane[c]) -
           reinterpret_cast<intptr_t>(rows.plane[c - 1]);
  };
  image.rank = 3;
  image.shape = {source.height, source.width, source.channels};
  image.stride = {rows.stride, 1, source.channels > 1 ? gap(1) : 0};
  image.data = const_cast<uint8_t*>(rows.plane[0]);  // only ever read
  if (source.channels == 3 && gap(2) != gap(1)) {
    const ptrdiff_t size = (source.height - 1) * rows.stride + source.width;
    image.data = arena_.allocate<uint8_t>(3 * size);
    image.stride[2] = size;
    for (int c = 0; c < 3; ++c) std::copy_n(rows.plane[c], size, image.data + c * size);
  }
  return {};
}

Status Sample::finish_decoding(Value& value) {
  if (value.stream == nullptr) return {};
  Status status = drain(*std::exchange(value.stream, nullptr), value.tensor);
  if (!status.ok()) blamed_ = value.decoder;
  return status;
}

// A copy, because kernels walk along rows.
Tensor Sample::with_planar_rows(const Tensor& image) {
  Tensor planar = image;
  planar.stride = {image.shape[1], 1, image.shape[0] * image.shape[1]};
  planar.data = arena_.allocate<uint8_t>(planar.count());
  kernels::convert(image, planar, {});
  return planar;
}

}  // namespace headrace::runtime
