// Looks for a random window that suits a sample's boxes, and crops the boxes to it.
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "primitives/boxes.h"
#include "runtime/random.h"

namespace headrace::primitives {
namespace {

using runtime::Draws;
using runtime::Range;

// What the search hands to the crop, as float64 numbers.
struct Found {
  std::array<double, 3> anchor, shape;  // as the user gets them
  double kept;                          // the number of boxes
  double cropped;                       // 0 if the sample stays as it is
  std::array<double, 3> low, high;      // as shares of the image
};

// A box stays if `least` of it is inside. Below 0, if its centre is.
bool stays(const Box& box, const Box& window, float least) {
  if (least >= 0) {
    const float shared = shared_volume(box, window);
    return shared != 0 && shared / box.volume() >= least;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const float centre = box.centre(axis);
    if (!(centre >= window.low[axis] && centre < window.high[axis])) return false;
  }
  return true;
}

struct Window {
  Box box;
  std::array<double, 3> anchor{0, 0, 0}, shape{1, 1, 1};
};

class Search {
 public:
  // The numbers follow the format in the order of the members below. See FindWindow for their
  // meanings.
  Search(const Call& call, int dimensions, std::span<const Box> boxes)
      : call_(call), dimensions_(dimensions), boxes_(boxes), draws_(call.key, call.position) {
    require(attempts_ > 0 && total_ > 0 && call.numbers.size() > next_, "the search's numbers");
  }

  // Nothing, if the sample is to stay as it is.
  std::optional<Window> run() {
    const std::span thresholds = call_.numbers.subspan(next_);
    std::optional<Window> best;
    float best_score = -1;
    for (int64_t spent = 0; spent < total_; spent += attempts_) {
      const int64_t option = draws_.below(std::ssize(thresholds) + (may_skip_ ? 1 : 0));
      if (option == std::ssize(thresholds)) return {};
      const int64_t attempts = settles_ ? attempts_ : std::min(attempts_, total_ - spent);
      for (int64_t attempt = 0; attempt < attempts; ++attempt) {
        const std::optional<Window> window = size_[0] > 0 ? place_fixed() : place_free();
        if (!window) continue;
        if (boxes_.empty()) return insists_ ? std::nullopt : window;
        const float score = score_of(window->box);
        const bool enough = score >= static_cast<float>(thresholds[option]);
        if (enough || score > best_score) best = window, best_score = score;
        if (!enough) continue;
        if (count_kept(window->box) > 0) return window;
        if (!insists_) break;
      }
    }
    return may_skip_ && !settles_ ? std::nullopt : best;
  }

  int64_t count_kept(const Box& window) const {
    return std::ranges::count_if(boxes_,
                                 [&](const Box& box) { return stays(box, window, least_); });
  }

 private:
  double number() { return call_.number(next_++); }
  int64_t whole() { return call_.whole(next_++); }
  Range range() { return {number(), number()}; }

  // A window that is larger than the image covers all of it.
  Window place_fixed() {
    Window window;
    for (int axis = 0; axis < dimensions_; ++axis) {
      const int64_t slack = image_[axis] - size_[axis];
      const auto anchor =
          static_cast<double>(std::min<int64_t>(slack, 0) + draws_.below(std::abs(slack) + 1));
      const auto extent = static_cast<double>(image_[axis]);
      window.anchor[axis] = anchor;
      window.shape[axis] = static_cast<double>(size_[axis]);
      window.box.low[axis] = static_cast<float>(anchor / extent);
      window.box.high[axis] = static_cast<float>((anchor + window.shape[axis]) / extent);
    }
    return window;
  }

  std::optional<Window> place_free() {
    std::array<double, 3> size{0, 0, 0};
    for (int axis = 0; axis < dimensions_; ++axis) {
      size[axis] = draws_.uniform(scaling_.low, scaling_.high) * static_cast<double>(image_[axis]);
    }
    impose_ratios(size);
    for (int b = 1; b < dimensions_; ++b) {
      for (int a = 0; a < b; ++a) {
        const Range allowed = ratios_[a + b - 1];
        const double ratio = size[a] / size[b], slack = 1 + 1e-6;
        if (!(ratio * slack >= allowed.low && ratio <= allowed.high * slack)) return {};
      }
    }
    Window window;
    for (int axis = 0; axis < dimensions_; ++axis) {
      // On this grid float32 adds exactly, so that anchor + shape cannot pass the far edge.
      const auto snap = [](double share) { return std::trunc(share * 0x1p24) * 0x1p-24; };
      const double shape = snap(size[axis] / static_cast<double>(image_[axis]) + 0x1p-25);
      const double anchor = snap(draws_.uniform() * (1 - shape));
      window.anchor[axis] = anchor;
      window.shape[axis] = shape;
      window.box.low[axis] = static_cast<float>(anchor);
      window.box.high[axis] = static_cast<float>(anchor + shape);
    }
    return window;
  }

  // Chance would never hit a range of one ratio, so sides are made to follow each other, in a
  // random order. The longest side keeps its length.
  void impose_ratios(std::array<double, 3>& size) {
    const auto is_fixed = [](Range range) { return range.low == range.high; };
    if (std::none_of(ratios_.begin(), ratios_.begin() + 2 * dimensions_ - 3, is_fixed)) return;
    std::array order{0, 1, 2};
    for (int i = 1; i < dimensions_; ++i) std::swap(order[i], order[draws_.below(i + 1)]);
    const double longest = std::ranges::max(size);
    for (int i = 0; i < dimensions_; ++i) {
      for (int j = i + 1; j < dimensions_; ++j) {
        const int leader = order[i], follower = order[j];
        const Range ratio = ratios_[leader + follower - 1];
        if (!is_fixed(ratio)) continue;
        size[follower] = follower < leader ? size[leader] * ratio.low : size[leader] / ratio.low;
      }
    }
    const double scale = longest / std::ranges::max(size);
    for (double& side : size) side *= scale;
  }

  float score_of(const Box& window) const {
    float score = all_ ? std::numeric_limits<float>::infinity() : 0;
    for (const Box& box : boxes_) {
      const float shared = shared_volume(box, window);
      const float whole = by_union_ ? box.volume() + window.volume() - shared : box.volume();
      const float share = shared > 0 ? shared / whole : 0;
      score = all_ ? std::min(score, share) : std::max(score, share);
      if (all_ && score == 0) break;
    }
    return score;
  }

  const Call& call_;
  const int dimensions_;
  const std::span<const Box> boxes_;
  Draws draws_;
  size_t next_ = BoxFormat::kNumbers;

  const float least_ = static_cast<float>(number());
  const std::array<int64_t, 3> image_{whole(), whole(), whole()}, size_{whole(), whole(), whole()};
  const Range scaling_ = range();
  const std::array<Range, 3> ratios_{range(), range(), range()};  // x/y, x/z, y/z
  const bool by_union_ = whole() != 0, all_ = whole() != 0, may_skip_ = whole() != 0;
  const int64_t attempts_ = whole(), total_ = whole();
  const bool settles_ = whole() != 0, insists_ = whole() != 0;
};

Status check_shares(std::span<const Box> boxes) {
  constexpr float kSlack = 1e-4f;  // x + width often rounds to just above 1
  for (size_t index = 0; index < boxes.size(); ++index) {
    for (const auto& corner : {boxes[index].low, boxes[index].high}) {
      for (const float share : corner) {
        if (share >= -kSlack && share <= 1 + kSlack) continue;
        return {Fault::invalid,
                "box " + std::to_string(index) + " has an edge at " + std::to_string(share) +
                    ", outside [0, 1]. Give boxes as shares of the image, and check their layout."};
      }
    }
  }
  return {};
}

// In: boxes. Out: a Found. Numbers: the format, then Search's.
Status find_window(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1 && call.out[0].dtype == DType::f64 &&
              call.out[0].count() * sizeof(double) == sizeof(Found),
          "find_window's operands");
  const BoxFormat format(call);
  const std::span<const Box> boxes = format.read(call.in[0], call.arena);
  if (Status status = check_shares(boxes); !status.ok()) return status;
  Search search(call, format.dimensions, boxes);
  const std::optional<Window> chosen = search.run();
  const Window window = chosen.value_or(Window{});
  const int64_t kept = chosen ? search.count_kept(window.box) : std::ssize(boxes);
  Found found{window.anchor, window.shape, static_cast<double>(kept), chosen ? 1.0 : 0.0, {}, {}};
  std::ranges::copy(window.box.low, found.low.begin());
  std::ranges::copy(window.box.high, found.high.begin());
  *call.out[0].as<Found>() = found;
  return {};
}
HR_KERNEL(find_window);

// In and out: see write_kept; the second input is a Found. Numbers: the format, and stays' `least`.
Status crop_boxes(const Call& call) {
  require(call.in.size() >= 2 && call.in[1].dtype == DType::f64 &&
              call.in[1].count() * sizeof(double) == sizeof(Found),
          "crop_boxes' operands");
  const BoxFormat format(call);
  const Found& found = *call.in[1].as<Found>();
  const auto least = static_cast<float>(call.number(BoxFormat::kNumbers));
  Box window;
  std::ranges::copy(found.low, window.low.begin());
  std::ranges::copy(found.high, window.high.begin());
  write_kept(call, format, [&](Box& box) {
    if (found.cropped == 0) return true;
    if (!stays(box, window, least)) return false;
    for (int axis = 0; axis < format.dimensions; ++axis) {
      for (float* edge : {&box.low[axis], &box.high[axis]}) {
        *edge = std::clamp((*edge - window.low[axis]) / window.extent(axis), 0.0f, 1.0f);
      }
    }
    return true;
  });
  return {};
}
HR_KERNEL(crop_boxes);

}  // namespace
}  // namespace headrace::primitives
