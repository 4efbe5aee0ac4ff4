// Moves boxes as their image was moved.
#include "primitives/boxes.h"

#include <cmath>
#include <numbers>

namespace headrace::primitives {
namespace {

// In: flat boxes. Numbers: whether they hold sizes, then the scale and the offset of x, and of y.
Status scale_boxes(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "scale_boxes' operands");
  const int64_t count = call.out[0].count();
  require(call.in[0].dtype == DType::f32 && call.in[0].count() == count && count % 4 == 0,
          "the boxes' shape");
  const bool sizes = call.whole(0) != 0;
  const float* const from = call.in[0].as<float>();
  float* const to = call.out[0].as<float>();
  for (int axis = 0; axis < 2; ++axis) {
    const auto scale = static_cast<float>(call.number(1 + 2 * axis));
    const auto offset = static_cast<float>(call.number(2 + 2 * axis));
    for (int64_t i = axis; i < count; i += 4) {
      float low = from[i], high = sizes ? low + from[i + 2] : from[i + 2];
      if (scale < 0) std::swap(low, high);
      to[i] = low * scale + offset;
      to[i + 2] = sizes ? from[i + 2] * std::abs(scale) : high * scale + offset;
    }
  }
  return {};
}
HR_KERNEL(scale_boxes);

// In and out: see write_kept. Numbers: the format, degrees, the image's and the canvas's width and
// height, whether coordinates are shares, the share of growth to keep, the least share left.
Status rotate_boxes(const Call& call) {
  require(!call.in.empty(), "rotate_boxes' operands");
  const BoxFormat format(call);
  const auto number = [&](int index) { return call.number(BoxFormat::kNumbers + index); };
  const double radians = std::fmod(number(0), 360) * (std::numbers::pi / 180);
  const double cosine = std::cos(radians), sine = std::sin(radians);
  const std::array image{number(1), number(2)}, canvas{number(3), number(4)};
  const bool shares = number(5) != 0;
  const double growth = number(6), least = number(7);

  write_kept(call, format, [&](Box& box) {
    std::array<double, 2> centre{}, size{};
    for (int axis = 0; axis < 2; ++axis) {
      const double unit = shares ? image[axis] : 1, low = box.low[axis], high = box.high[axis];
      centre[axis] = ((low + high) * unit - image[axis]) / 2;
      size[axis] = std::abs(high - low) * unit;
    }
    centre = {centre[0] * cosine + centre[1] * sine, centre[1] * cosine - centre[0] * sine};
    const std::array around{size[0] * std::abs(cosine) + size[1] * std::abs(sine),
                            size[0] * std::abs(sine) + size[1] * std::abs(cosine)};
    // A box that has come to lie on its side is compared with its old self on its side.
    if ((size[0] < size[1]) != (around[0] < around[1])) std::swap(size[0], size[1]);

    // In float32, so that the rounding of a right angle does not push a box over the edge.
    float whole = 1, left = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const double half = (size[axis] + (around[axis] - size[axis]) * growth) / 2;
      const double middle = centre[axis] + canvas[axis] / 2, unit = shares ? canvas[axis] : 1;
      const double low = std::clamp(middle - half, 0.0, canvas[axis]);
      const double high = std::clamp(middle + half, 0.0, canvas[axis]);
      whole *= static_cast<float>((middle + half) - (middle - half));
      left *= static_cast<float>(high - low);
      box.low[axis] = static_cast<float>(low / unit);
      box.high[axis] = static_cast<float>(high / unit);
    }
    return left / whole >= static_cast<float>(least);
  });
  return {};
}
HR_KERNEL(rotate_boxes);

}  // namespace
}  // namespace headrace::primitives
