// Separable filters with symmetric windows, one output row at a time.
#include <cmath>
#include <optional>
#include <vector>

#include "primitives/neighbours.h"
#include "primitives/planes.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kMaxWindow = (1U << 20U) + 1;

// The values are those of `Window` in _tape/primitives/convolve.py.
enum class Shape : uint8_t { gaussian, binomial, curvature };

// The weights from the middle outwards.
using Window = std::vector<double>;

struct Term {
  double factor = 1;
  std::array<Window, 3> window{Window{1}, Window{1}, Window{1}};
};

Window gaussian(int64_t radius, double sigma) {
  Window window{1};
  double sum = 1;
  for (int64_t k = 1; k <= radius; ++k) {
    const double distance = static_cast<double>(k) / sigma;
    const double weight = std::exp(-0.5 * distance * distance);
    if (!(weight > 0x1p-100)) break;  // keeps clear of subnormal floats, which are slow
    window.push_back(weight);
    sum += 2 * weight;
  }
  for (double& weight : window) weight /= sum;
  return window;
}

Window binomial(int64_t radius, bool curvature) {
  require(radius <= 64, "a binomial window's size");
  Window window{1};
  for (int64_t step = 0; step < radius; ++step) {
    const double middle = curvature && step == 0 ? -2 : 2;
    Window before = window;
    before.resize(step + 3);
    window.resize(step + 2);
    for (int64_t k = 0; k <= step + 1; ++k) {
      window[k] = before[std::abs(k - 1)] + middle * before[k] + before[k + 1];
    }
  }
  return window;
}

// A mirrored axis repeats, so no window needs to reach further than the axis is long.
void fold(Window& window, int64_t extent) {
  for (int64_t k = extent; k < std::ssize(window); ++k) {
    const int64_t nearer = index_inside(k, extent, Border::reflect_101);
    window[nearer] += nearer == 0 ? 2 * window[k] : window[k];
  }
  window.resize(std::min(std::ssize(window), extent));
}

int64_t radius_of(const auto& window) { return std::ssize(window) - 1; }

// As SymmetricTaps wants them, or nothing for a wide window.
std::optional<std::vector<int16_t>> to_fixed(const Window& window) {
  std::vector<int16_t> fixed(window.size());
  const int64_t radius = hr::to_fixed_window(window.data(), radius_of(window), fixed.data());
  if (radius < 0) return std::nullopt;
  fixed.resize(radius + 1);
  return fixed;
}

bool blur_bytes(const uint8_t* from, uint8_t* to, const Volumes& shape, const Term& term,
                Arena& arena) {
  const auto down = to_fixed(term.window[1]), across = to_fixed(term.window[2]);
  if (!down || !across) return false;
  const int64_t height = shape.extent[1], row = shape.row();
  const int64_t reach = radius_of(*down), side = radius_of(*across), span = 2 * reach + 1;
  if (reach == 0 && side == 0) {
    std::memcpy(to, from, shape.size());
    return true;
  }
  const Lines<int16_t> ring(span, 0, row, arena);
  const int64_t margin = side * shape.channels;
  int16_t* const line = Lines<int16_t>(1, margin, row + margin, arena)[0];
  const Margins margins(shape.extent[2], shape.channels, side, side, Border::reflect_101, arena);
  // Twice around the ring, so that any `span` rows are consecutive.
  auto* const rows = arena.allocate<int16_t*>(2 * span);
  for (int64_t i = 0; i < 2 * span; ++i) rows[i] = ring[i % span];
  auto* const columns = arena.allocate<const int16_t*>(2 * side + 1) + side;
  for (int64_t k = -side; k <= side; ++k) columns[k] = line + k * shape.channels;

  const auto widen = HR_DISPATCH(bytes_to_words);
  const auto vertical = HR_DISPATCH(blur_to_words);
  const auto horizontal = HR_DISPATCH(blur_to_bytes);
  int64_t oldest = 0;
  for (int64_t y = -2 * reach; y < height; ++y) {
    const int64_t source = index_inside(y + reach, height, Border::reflect_101);
    widen(from + source * row, rows[oldest], row, kBlurBits);
    oldest = oldest + 1 == span ? 0 : oldest + 1;
    if (y < 0) continue;
    vertical({rows + oldest + reach, down->data(), reach}, line, row);
    margins.fill(line);
    horizontal({columns, across->data(), side}, to + y * row, row);
  }
  return true;
}

// One window, applied to rows that lie anywhere.
class Blend {
 public:
  Blend(const Window& window, double factor, Arena& arena)
      : radius_(radius_of(window)),
        rows_(arena.allocate<const float*>(2 * radius_ + 1)),
        weights_(arena.allocate<float>(2 * radius_ + 1)) {
    for (int64_t k = -radius_; k <= radius_; ++k) {
      weights_[k + radius_] = static_cast<float>(window[std::abs(k)] * factor);
    }
  }

  int64_t radius() const { return radius_; }

  // Around element `index` of an axis that starts at `first`, whose elements are `step` apart.
  void aim(const float* first, int64_t step, int64_t index, int64_t extent) const {
    for (int64_t k = -radius_; k <= radius_; ++k) {
      const int64_t source = index_inside(index + k, extent, Border::reflect_101);
      rows_[k + radius_] = first + source * step;
    }
  }

  void run(float* to, int64_t count) const {
    HR_DISPATCH(sum_floats)(rows_, weights_, 2 * radius_ + 1, to, count);
  }

 private:
  int64_t radius_;
  const float** rows_;
  float* weights_;
};

// One term's share of the output, in float32.
class TermRows {
 public:
  TermRows(const Term& term, const Volumes& shape, Arena& arena)
      : shape_(shape),
        deep_(term.window[0], 1, arena),
        down_(term.window[1], 1, arena),
        across_(term.window[2], term.factor, arena),
        margins_(shape.extent[2], shape.channels, across_.radius(), across_.radius(),
                 Border::reflect_101, arena) {
    const int64_t side = across_.radius(), margin = side * shape.channels;
    line_ = Lines<float>(1, margin, shape.row() + margin, arena)[0];
    across_.aim(line_ - margin, shape.channels, side, 2 * side + 1);
    if (term.window[0] != Window{1}) plane_ = arena.allocate<float>(shape.slice());
  }

  void start_slice(const float* volume, int64_t z) {
    slice_ = plane_ != nullptr ? plane_ : volume + z * shape_.slice();
    if (plane_ == nullptr) return;
    deep_.aim(volume, shape_.slice(), z, shape_.extent[0]);
    deep_.run(plane_, shape_.slice());
  }

  void write_row(int64_t y, float* to) const {
    down_.aim(slice_, shape_.row(), y, shape_.extent[1]);
    down_.run(line_, shape_.row());
    margins_.fill(line_);
    across_.run(to, shape_.row());
  }

 private:
  const Volumes& shape_;
  Blend deep_, down_, across_;
  Margins margins_;
  float* line_ = nullptr;
  float* plane_ = nullptr;
  const float* slice_ = nullptr;
};

void convolve_floats(const uint8_t* from, DType type, uint8_t* to, DType out_type,
                     const Volumes& shape, const std::vector<Term>& terms, Arena& arena) {
  const float* const volume = as_floats(from, type, shape.size(), arena);
  std::vector<TermRows> parts;
  parts.reserve(terms.size());
  for (const Term& term : terms) parts.emplace_back(term, shape, arena);
  const int64_t row = shape.row();
  const Lines<float> lines(2, 0, row, arena);
  for (int64_t z = 0; z < shape.extent[0]; ++z) {
    for (TermRows& part : parts) part.start_slice(volume, z);
    for (int64_t y = 0; y < shape.extent[1]; ++y, to += row * size_of(out_type)) {
      float* const sum = out_type == DType::f32 ? reinterpret_cast<float*>(to) : lines[0];
      float* const share = lines[1];
      parts[0].write_row(y, sum);
      for (size_t i = 1; i < parts.size(); ++i) {
        parts[i].write_row(y, share);
        for (int64_t x = 0; x < row; ++x) sum[x] += share[x];
      }
      if (out_type != DType::f32) from_floats(sum, out_type, row, to);
    }
  }
}

Term read_term(std::span<const double> shapes, const double* numbers, const Volumes& volumes) {
  Term term;
  term.factor = *numbers++;
  size_t axis = 3 - shapes.size();
  for (const double shape : shapes) {
    const double size = *numbers++, sigma = *numbers++;
    require(size >= 1 && size <= kMaxWindow, "a window's size");
    const int64_t radius = static_cast<int64_t>(size) / 2;
    const auto is = [&](Shape wanted) { return shape == static_cast<double>(wanted); };
    term.window[axis] =
        is(Shape::gaussian) ? gaussian(radius, sigma) : binomial(radius, is(Shape::curvature));
    fold(term.window[axis], volumes.extent[axis]);
    ++axis;
  }
  return term;
}

// In: the data, and any numbers per frame. Numbers: the first axis, the counts of axes and of
// terms, the Shape of each term's windows, and the parameters as FrameNumbers.
Status convolve(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "convolve's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t axes = call.whole(1), count = call.whole(2);
  const Volumes shape(in, call.whole(0), axes);
  require(count >= 1 && count <= 3 && in.count() == out.count(), "convolve's terms");
  const FrameNumbers parameters(call, 3 + count * axes, 1);
  require(parameters.size() == count * (1 + 2 * axes), "convolve's parameters");
  const auto shapes = call.numbers.subspan(3, count * axes);
  const bool flat_blur = count == 1 && shape.extent[0] == 1 &&
                         std::ranges::count(shapes, static_cast<double>(Shape::gaussian)) == axes;
  const bool bytes = in.dtype == DType::u8 && out.dtype == DType::u8;

  std::vector<Term> terms(count);
  const double* known = nullptr;
  for (int64_t index = 0; index < shape.count; ++index) {
    if (const double* numbers = parameters.of(shape.first_axis, index); numbers != known) {
      for (int64_t i = 0; i < count; ++i) {
        terms[i] = read_term(shapes.subspan(i * axes, axes), numbers + i * (1 + 2 * axes), shape);
      }
      known = numbers;
    }
    const uint8_t* from = in.data + index * shape.size() * size_of(in.dtype);
    uint8_t* to = out.data + index * shape.size() * size_of(out.dtype);
    const Arena::Scope scope(call.arena);
    const bool in_words = bytes && flat_blur && terms[0].factor == 1;
    if (in_words && blur_bytes(from, to, shape, terms[0], call.arena)) continue;
    convolve_floats(from, in.dtype, to, out.dtype, shape, terms, call.arena);
  }
  return {};
}
HR_KERNEL(convolve);

}  // namespace
}  // namespace headrace::primitives
