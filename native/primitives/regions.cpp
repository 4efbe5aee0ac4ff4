// Draws polygons and run-length masks into a label image.
//
// Both describe spans down the columns, and the image is stored by rows. So only the spans' ends
// are noted, and each row is the one above it with those changes.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/call.h"

namespace headrace::primitives {
namespace {

// COCO's tools trace a polygon on a grid five times as fine as the pixels.
constexpr int64_t kFine = 5;
constexpr double kFarthest = 1e9;

struct Point {
  int64_t x, y;
  auto operator<=>(const Point&) const = default;
};

struct Change {
  int32_t x, y, layer, step;
};

struct Piece {
  int32_t object, begin, end;
};

// Below zero this is one too high, as in COCO's tools.
int64_t nearest(double value) { return static_cast<int64_t>(std::trunc(value + 0.5)); }

Point on_grid(const float* vertex) {
  const auto snap = [](double value) {
    return nearest(kFine * (std::isnan(value) ? 0 : std::clamp(value, -kFarthest, kFarthest)));
  };
  return {snap(vertex[0]), snap(vertex[1])};
}

// The upper of the two grid rows at which an edge steps from grid column `line` to the next.
int64_t crossing(Point left, Point right, int64_t line) {
  const auto along = [](int64_t from, int64_t to, int64_t steps, int64_t step) {
    const double slope = static_cast<double>(to - from) / static_cast<double>(steps);
    return nearest(static_cast<double>(from) + slope * static_cast<double>(step));
  };
  const int64_t across = right.x - left.x, down = std::abs(right.y - left.y);
  if (across >= down) {
    return std::min(along(left.y, right.y, across, line - left.x),
                    along(left.y, right.y, across, line - left.x + 1));
  }
  const bool rightwards = left.y < right.y;
  const Point top = rightwards ? left : right, bottom = rightwards ? right : left;
  int64_t before = 0;
  for (int64_t after = down; after - before > 1;) {
    const int64_t middle = std::midpoint(before, after);
    ((along(top.x, bottom.x, down, middle) > line) == rightwards ? after : before) = middle;
  }
  return top.y + before;
}

class Canvas {
 public:
  Canvas(int64_t height, int64_t width) : height_(height), width_(width) {}

  void add_polygon(const float* vertices, int64_t count, int32_t layer) {
    crossings_.clear();
    for (int64_t i = 0; i < count; ++i) {
      const Point a = on_grid(vertices + 2 * i), b = on_grid(vertices + 2 * ((i + 1) % count));
      const Point left = std::min(a, b), right = std::max(a, b);
      // A pixel's centre lies between its grid lines 2 and 3.
      for (int64_t x = std::max<int64_t>(left.x + 2, 0) / kFine;
           x < width_ && x * kFine + 2 < right.x; ++x) {
        const int64_t y = (crossing(left, right, x * kFine + 2) + 2) / kFine;
        crossings_.push_back({x, std::clamp<int64_t>(y, 0, height_)});
      }
    }
    std::ranges::sort(crossings_);
    for (size_t i = 0; i + 1 < crossings_.size(); i += 2) {
      add_span(crossings_[i].x, crossings_[i].y, crossings_[i + 1].y, layer);
    }
  }

  void add_runs(std::span<const uint32_t> runs, int32_t layer) {
    int64_t at = 0;
    for (size_t i = 0; i < runs.size(); ++i) {
      const int64_t end = std::min(at + runs[i], height_ * width_);
      for (int64_t x = at / height_; i % 2 == 1 && x * height_ < end; ++x) {
        add_span(x, std::max<int64_t>(at - x * height_, 0), end - x * height_, layer);
      }
      at = end;
    }
  }

  // `labels` has each layer's, and ascends.
  void draw(std::span<const int32_t> labels, int32_t* out) const {
    std::vector<size_t> ends(height_ + 1);
    for (const Change& change : changes_) ++ends[change.y + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Change> by_row(changes_.size());
    for (const Change& change : changes_) by_row[ends[change.y]++] = change;

    std::vector<int32_t> row(width_), depths(width_ * labels.size());
    size_t next = 0;
    for (int64_t y = 0; y < height_; ++y) {
      for (; next < ends[y]; ++next) {
        const Change& change = by_row[next];
        int32_t* const depth = depths.data() + change.x * labels.size();
        depth[change.layer] += change.step;
        size_t top = labels.size();
        while (top > 0 && depth[top - 1] == 0) --top;
        row[change.x] = top > 0 ? labels[top - 1] : 0;
      }
      std::ranges::copy(row, out + y * width_);
    }
  }

 private:
  void add_span(int64_t x, int64_t top, int64_t bottom, int32_t layer) {
    if (top >= bottom) return;
    const auto column = static_cast<int32_t>(x);
    changes_.push_back({column, static_cast<int32_t>(top), layer, 1});
    if (bottom < height_) changes_.push_back({column, static_cast<int32_t>(bottom), layer, -1});
  }

  int64_t height_, width_;
  std::vector<Point> crossings_;
  std::vector<Change> changes_;
};

// In: labels, polygons, vertices, masks and runs.
Status fill_regions(const Call& call) {
  require(call.in.size() == 5 && call.out.size() == 1, "fill_regions's operands");
  const Tensor &vertices = call.in[2], &runs = call.in[4], &out = call.out[0];
  for (const Tensor* table : {&call.in[0], &call.in[1], &call.in[3], &out}) {
    require(table->dtype == DType::i32, "fill_regions's types");
  }
  require(vertices.dtype == DType::f32 && runs.dtype == DType::u32, "fill_regions's types");
  require(out.rank >= 2 && out.count() == out.shape[0] * out.shape[1] &&
              std::max(out.shape[0], out.shape[1]) <= INT32_MAX,
          "fill_regions's shape");

  const std::span labels(call.in[0].as<const int32_t>(), call.in[0].count());
  std::vector<int32_t> layers(labels.begin(), labels.end());
  std::ranges::sort(layers);
  layers.erase(std::unique(layers.begin(), layers.end()), layers.end());

  Canvas canvas(out.shape[0], out.shape[1]);
  for (const bool polygons : {true, false}) {
    const Tensor& table = call.in[polygons ? 1 : 3];
    const int64_t limit = polygons ? vertices.count() / 2 : runs.count();
    for (int64_t i = 0; i < table.count() / 3; ++i) {
      const auto [object, begin, end] = table.as<const Piece>()[i];
      if (object < 0 || object >= std::ssize(labels) || begin < 0 || begin > end || end > limit) {
        return {Fault::invalid, "the table of its masks is damaged. Save the annotations again."};
      }
      const auto layer =
          static_cast<int32_t>(std::ranges::lower_bound(layers, labels[object]) - layers.begin());
      if (polygons) {
        canvas.add_polygon(vertices.as<const float>() + 2 * int64_t{begin}, end - begin, layer);
      } else {
        canvas.add_runs({runs.as<const uint32_t>() + begin, runs.as<const uint32_t>() + end},
                        layer);
      }
    }
  }
  canvas.draw(layers, out.as<int32_t>());
  return {};
}
HR_KERNEL(fill_regions);

}  // namespace
}  // namespace headrace::primitives
