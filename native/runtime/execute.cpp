// Takes one sample through a program, depth first.
#include <algorithm>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "jpeg/jpeg.h"
#include "runtime/program.h"

namespace headrace::runtime {
namespace {

// The planner's numbers become addresses here, so a mistake in them must not pass.
void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

struct Value {
  Tensor tensor;
  RowSource* stream = nullptr;  // instead of data, while the image is still to be decoded
  int decoder = 0;              // the step that answers for the stream's faults
};

struct Cost {
  jpeg::Timing decoding;
  int64_t lookup;
  int64_t own;
  int64_t hit;
  int64_t miss;
};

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

class Sample {
 public:
  Sample(const Program& program, size_t row, Arena& arena)
      : program_(program), row_(row), timed_(row % Record::kTimedEvery == 0), arena_(arena) {
    values_ = arena.allocate<Value>(program.slots.size());
    std::uninitialized_default_construct_n(values_, program.slots.size());
    for (size_t i = 0; i < program.slots.size(); ++i) describe(program.slots[i], values_[i].tensor);
    costs_ = arena.allocate<Cost>(program.steps.size());
    std::uninitialized_value_construct_n(costs_, program.steps.size());
  }

  Outcome run(std::span<const Tensor> images, int& index) {
    for (int64_t before = clock(); index < std::ssize(program_.steps); ++index) {
      blamed_ = index;
      const Step& step = program_.steps[index];
      const auto* decode = std::get_if<DecodeStep>(&step);
      const Tensor* image = !images.empty() && images[index].data ? &images[index] : nullptr;
      const int64_t decoding = decoding_ns();
      Status status = decode ? run(*decode, image) : run(std::get<KernelStep>(step));
      if (!status.ok()) return {std::move(status), blamed_};
      // A kernel that pulls rows from a decoder is not charged for them.
      const int64_t after = clock();
      costs_[index].own = after - std::exchange(before, after) - (decoding_ns() - decoding);
    }
    return {};
  }

  void report(Record& record) const {
    for (size_t step = 0; step < program_.steps.size(); ++step) {
      const auto& [decoding, lookup, own, hit, miss] = costs_[step];
      const Measures measures{lookup,        decoding.headers, decoding.scan, decoding.entropy,
                              decoding.idct, decoding.colour,  own - lookup,  hit,
                              miss};
      for (size_t i = 0; i < measures.size(); ++i) {
        if (measures[i] != 0)
          record.steps[step][i].fetch_add(measures[i], std::memory_order_relaxed);
      }
    }
  }

 private:
  int64_t clock() const { return timed_ ? now_ns() : 0; }

  int64_t decoding_ns() const {
    int64_t total = 0;
    for (const Cost& cost : std::span(costs_, program_.steps.size())) {
      const jpeg::Timing& part = cost.decoding;
      total += part.headers + part.scan + part.entropy + part.idct + part.colour;
    }
    return total;
  }

  Status run(const DecodeStep& step, const Tensor* image) {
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
    } else {
      RowSource* rows = nullptr;
      if (Status status = open(step, start, extent, rows); !status.ok() || empty) return status;
      require(rows->channels == out.tensor.shape[2], "decoded channels");
      if (!turn.flip_rows && !turn.flip_columns && !turn.transpose) {
        out.stream = rows;
        out.decoder = blamed_;
        return {};
      }
      if (Status status = drain(*rows, window); !status.ok()) return status;
    }
    if (empty) return {};
    require(window.shape[2] == out.tensor.shape[2], "decoded channels");
    if (turn.flip_rows) window.flip(0);
    if (turn.flip_columns) window.flip(1);
    out.tensor = turn.transpose ? transposed(window) : window;
    return {};
  }

  Status run(const KernelStep& step) {
    Value& in = value(step.in);
    Tensor& whole = value(step.out).tensor;
    if (whole.count() == 0) return {};
    if (whole.data == nullptr) whole.data = allocate(whole);
    const Tensor out = apply(step.out_view, whole);
    if (!step.fill.empty()) fill_around(step, whole);
    if (out.count() == 0) return {};

    const kernels::Store store = store_of(step, out);
    kernels::Resampling how;
    how.first_axis = step.first_axis;
    how.axes = static_cast<int>(step.maps.size());
    how.dtype = step.resampled;
    for (int i = 0; i < how.axes; ++i) how.map.at(i) = step.maps[i][row_];

    if (in.stream != nullptr) {
      const int self = std::exchange(blamed_, in.decoder);
      if (step.stream && how.first_axis == 0 && how.axes == 2 && is_all(step.in_view, in.tensor)) {
        return kernels::resample(*in.stream, out, how, store, arena_);
      }
      if (Status status = drain(*std::exchange(in.stream, nullptr), in.tensor); !status.ok()) {
        return status;
      }
      blamed_ = self;
    }
    const Tensor source = apply(step.in_view, in.tensor);
    require(source.rank == out.rank && source.data != nullptr && source.count() > 0, "source");
    for (int axis = 0; axis < out.rank; ++axis) {
      const bool resampled = axis >= how.first_axis && axis < how.first_axis + how.axes;
      require(resampled || source.shape[axis] == out.shape[axis], "kernel shapes");
    }
    if (how.axes > 0) {
      kernels::resample(source, out, how, store, arena_);
    } else {
      kernels::convert(source, out, store, arena_);
    }
    return {};
  }

  Value& value(int slot) {
    require(slot >= 0 && static_cast<size_t>(slot) < program_.slots.size(), "slot number");
    return values_[slot];
  }

  uint8_t* allocate(const Tensor& tensor) {
    return arena_.allocate<uint8_t>(tensor.count() * size_of(tensor.dtype));
  }

  void describe(const Slot& slot, Tensor& tensor) const {
    require(slot.shape.size() <= kMaxRank, "rank");
    const auto bytes = static_cast<size_t>(sample_size(slot.shape, size_of(slot.dtype), row_));
    tensor.dtype = slot.dtype;
    tensor.rank = static_cast<int>(slot.shape.size());
    for (int axis = 0; axis < tensor.rank; ++axis)
      tensor.shape[axis] = slot.shape[axis].whole(row_);
    tensor.pack();
    if (slot.rows) {
      require(slot.rows->at(row_).size() == bytes, "sample size");
      tensor.data = (*slot.rows)[row_].data();
    }
  }

  Status open(const DecodeStep& step, std::array<int64_t, 2> start, std::array<int64_t, 2> extent,
              RowSource*& rows) {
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
    if (Status status = jpeg::open(file, request, arena_, opened, timing); !status.ok()) {
      return status;
    }
    (!request.index.empty() && opened.index.empty() ? cost.hit : cost.miss) = 1;
    if (program_.index) program_.index->insert(key, opened.index, file.size());
    rows = opened.rows;
    return {};
  }

  // Decodes all of `source`, and describes its planes as an HWC tensor.
  Status drain(RowSource& source, Tensor& image) {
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

  // A copy, because kernels walk along rows.
  Tensor transposed(Tensor image) {
    std::swap(image.shape[0], image.shape[1]);
    std::swap(image.stride[0], image.stride[1]);
    Tensor planar = image;
    planar.stride = {image.shape[1], 1, image.shape[0] * image.shape[1]};
    planar.data = allocate(planar);
    kernels::convert(image, planar, {}, arena_);
    return planar;
  }

  Tensor apply(const std::vector<ViewAxis>& view, const Tensor& tensor) const {
    require(view.size() == static_cast<size_t>(tensor.rank), "view rank");
    Tensor result = tensor;
    for (int axis = 0; axis < tensor.rank; ++axis) {
      const ViewAxis& part = view[axis];
      const int64_t start = part.start.whole(row_);
      const int64_t extent = part.extent.whole(row_);
      require(extent == 0 ||
                  (start >= 0 && extent > 0 && start + extent <= tensor.shape.at(part.source)),
              "view window");
      result.stride[axis] = tensor.stride.at(part.source);
      result.narrow(axis, start, extent);
      if (part.flip[row_] != 0) result.flip(axis);
    }
    return result;
  }

  bool is_all(const std::vector<ViewAxis>& view, const Tensor& tensor) const {
    for (int axis = 0; axis < tensor.rank; ++axis) {
      const ViewAxis& part = view.at(axis);
      if (part.source != axis || part.flip[row_] != 0 ||
          part.extent.whole(row_) != tensor.shape[axis]) {
        return false;
      }
    }
    return true;
  }

  kernels::Store store_of(const KernelStep& step, const Tensor& out) {
    const size_t count = step.mean.size();
    require(count <= 1 || static_cast<int64_t>(count) == out.shape.at(step.store_axis), "means");
    auto* numbers = arena_.allocate<float>(2 * count);
    for (size_t i = 0; i < count; ++i) {
      numbers[i] = static_cast<float>(step.mean[i][row_]);
      numbers[count + i] = static_cast<float>(step.scale.at(i)[row_]);
    }
    return {step.store_axis, {numbers, count}, {numbers + count, count}, step.shift, step.cold};
  }

  // Peels the slabs before and after the view off each axis in turn.
  void fill_around(const KernelStep& step, Tensor rest) const {
    std::span<const double> values = step.fill;
    const bool varies = values.size() > 1;
    require(!varies || static_cast<int64_t>(values.size()) >= rest.shape.at(step.fill_axis),
            "fill values");
    if (varies) values = values.first(rest.shape[step.fill_axis]);
    for (const ViewAxis& part : step.out_view) {
      const int axis = part.source;
      const int64_t extent = part.extent.whole(row_);
      const int64_t start = extent > 0 ? part.start.whole(row_) : 0;
      const auto along = [&](int64_t from, int64_t count) {
        return varies && axis == step.fill_axis ? values.subspan(from, count) : values;
      };
      for (const auto& [from, to] :
           {std::pair{int64_t{0}, start}, std::pair{start + extent, rest.shape[axis]}}) {
        Tensor slab = rest;
        slab.narrow(axis, from, to - from);
        if (slab.count() > 0) kernels::fill(slab, step.fill_axis, along(from, to - from));
      }
      values = along(start, extent);
      rest.narrow(axis, start, extent);
    }
  }

  const Program& program_;
  size_t row_;
  bool timed_;
  Arena& arena_;
  Value* values_;
  Cost* costs_;
  int blamed_ = 0;
};

}  // namespace

kernels::AxisMap MapColumns::operator[](size_t row) const {
  const int64_t kind = filter.whole(row);
  require(kind >= 0 && kind <= static_cast<int>(kernels::Filter::gaussian), "filter");
  return {.begin = begin[row],
          .end = end[row],
          .size = size.whole(row),
          .filter = static_cast<kernels::Filter>(kind),
          .antialias = antialias,
          .edge = edge,
          .source_size = source_size.whole(row),
          .source_first = source_first.whole(row),
          .first = first.whole(row)};
}

Outcome execute(const Program& program, size_t row, std::span<const Tensor> images, Arena& arena,
                Record& record) noexcept {
  int index = 0;
  try {
    Sample sample(program, row, arena);
    Outcome outcome = sample.run(images, index);
    sample.report(record);
    return outcome;
  } catch (const std::bad_alloc&) {
    return {{Fault::too_large, "out of memory"}, index};
  } catch (const std::length_error& error) {
    return {{Fault::too_large, error.what()}, index};
  } catch (const std::exception& error) {
    return {{Fault::internal, error.what()}, index};
  }
}

}  // namespace headrace::runtime
