// Picks a random object of a mask.
#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "core/call.h"
#include "primitives/objects.h"
#include "runtime/random.h"

namespace headrace::primitives {
namespace {

using runtime::Draws;
using Weights = std::map<int64_t, double>;  // by label

// Where the kernel's numbers are.
enum Number {
  kChance,
  kBackground,
  kHasBackground,
  kByClass,
  kLargest,
  kEnds,
  kClasses,
  kWeights,
  kSizes
};

// Fills `weights`, and moves a `background` that was not given out of the classes' way.
Status read_classes(const Call& call, Weights& weights, int64_t& background) {
  const int64_t classes_at = call.whole(kClasses), weights_at = call.whole(kWeights);
  require(std::min(classes_at, weights_at) >= 0 &&
              std::max(classes_at, weights_at) < std::ssize(call.in),
          "the classes");
  const Tensor &classes = call.in[classes_at], &given = call.in[weights_at];
  const int64_t count = classes_at > 0 ? classes.count() : given.count();
  require((classes_at == 0 || classes.dtype == DType::i64) &&
              (weights_at == 0 || (given.dtype == DType::f32 && given.count() == count)),
          "the classes");
  for (int64_t i = 0; i < count; ++i) {
    const int64_t counted = i + (background >= 0 && i >= background ? 1 : 0);
    const double weight = weights_at > 0 ? given.as<float>()[i] : 1;
    if (!(weight >= 0 && std::isfinite(weight))) {
      return {Fault::invalid,
              "`class_weights` must be finite and 0 or more, not " + std::to_string(weight) + "."};
    }
    weights[classes_at > 0 ? classes.as<int64_t>()[i] : counted] += weight;
  }
  if (!weights.contains(background)) return {};
  if (call.number(kHasBackground) != 0) {
    return {Fault::invalid, "the background, " + std::to_string(background) +
                                ", is among the `classes`. Take it out, or name another."};
  }
  background = std::max<int64_t>(weights.begin()->first, INT32_MIN) - 1;
  return {};
}

// Keeps the objects of one of the classes that occur. With no `weights`, those are equally likely.
void keep_one_class(std::vector<Object>& objects, const Weights& weights, Draws& draws) {
  Weights present;
  for (const Object& object : objects) {
    present.try_emplace(object.label, weights.empty() ? 1 : weights.at(object.label));
  }
  double sum = 0;
  for (auto& [label, weight] : present) weight = sum += weight;
  const double point = draws.uniform() * sum;
  const auto chosen = std::find_if(present.begin(), std::prev(present.end()),
                                   [&](const auto& entry) { return entry.second > point; });
  std::erase_if(objects, [&](const Object& object) { return object.label != chosen->first; });
}

const Object& pick_among(std::vector<Object>& objects, int rank, int64_t largest, Draws& draws) {
  if (largest <= 0 || largest >= std::ssize(objects))
    return objects[draws.below(std::ssize(objects))];
  std::ranges::stable_sort(objects, std::greater{}, [rank](const Object& object) {
    int64_t volume = 1;
    for (int axis = 0; axis < rank; ++axis) volume *= object.end[axis] - object.begin[axis];
    return volume;
  });
  return objects[draws.below(largest)];
}

// In: the mask, and any int64 classes and float32 weights, whose places the numbers give (or 0).
// Out: int32 beginnings, then ends or extents, then the label. See PickObject for the numbers.
Status pick_object(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "pick_object's operands");
  const Tensor &mask = call.in[0], &out = call.out[0];
  const int rank = mask.rank;
  require(out.dtype == DType::i32 && out.count() == 2 * rank + 1, "pick_object's shape");
  Object picked{call.whole(kBackground), {}, {}};
  std::copy_n(mask.shape.begin(), rank, picked.end.begin());
  Weights weights;
  const bool listed = call.whole(kClasses) > 0 || call.whole(kWeights) > 0;
  if (Status status = listed ? read_classes(call, weights, picked.label) : Status{}; !status.ok()) {
    return status;
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });

  Draws draws(call.key, call.position);
  if (draws.uniform() < call.number(kChance)) {
    std::vector<Object> objects = find_objects(mask, [&](int64_t label) {
      return label != picked.label && (!listed || weights.contains(label));
    });
    for (int axis = 0; axis < rank; ++axis) {
      std::erase_if(objects, [axis, least = call.whole(kSizes + axis)](const Object& object) {
        return object.end[axis] - object.begin[axis] < least;
      });
    }
    if (!objects.empty()) {
      if (call.number(kByClass) != 0) keep_one_class(objects, weights, draws);
      picked = pick_among(objects, rank, call.whole(kLargest), draws);
    }
  }

  int32_t* const to = out.as<int32_t>();
  for (int axis = 0; axis < rank; ++axis) {
    to[axis] = picked.begin[axis];
    to[rank + axis] = picked.end[axis] - (call.number(kEnds) != 0 ? 0 : picked.begin[axis]);
  }
  to[2 * rank] = static_cast<int32_t>(picked.label);
  return {};
}
HR_KERNEL(pick_object);

}  // namespace
}  // namespace headrace::primitives
