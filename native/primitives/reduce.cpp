// Sums and extremes over any axes.
#include "primitives/reduce.h"

#include <algorithm>
#include <cstring>

#include "core/call.h"
#include "kernels/kernels.h"
#include "primitives/elements.h"

namespace headrace::primitives {
namespace {

// The input's axes, merged into runs that are kept (even indices) and reduced (odd ones) in turn.
// There are at least three, and the last is kept.
class Walk {
 public:
  Walk(const Tensor& in, int64_t reduced_axes) : in_(in) {
    extent_.fill(1);
    for (int axis = 0; axis < in.rank; ++axis) {
      if (in.shape[axis] == 1) continue;
      if (((reduced_axes >> axis) & 1) != last_ % 2) ++last_;
      extent_[last_] *= in.shape[axis];
    }
    last_ = std::max(2, last_ + last_ % 2);
  }

  int64_t results(int from_run = 0) const { return product(from_run, 2); }

  void run(Fold fold, const double* centres, void* totals, int64_t total_bytes) const {
    if (in_.count() > 0)
      visit({fold, centres, static_cast<uint8_t*>(totals), total_bytes}, 0, 0, 0);
  }

 private:
  struct Work {
    Fold fold;
    const double* centres;
    uint8_t* totals;
    int64_t total_bytes;
  };

  int64_t product(int from_run, int step) const {
    int64_t total = 1;
    for (int run = from_run; run <= last_; run += step) total *= extent_[run];
    return total;
  }

  void visit(const Work& work, int run, int64_t element, int64_t result) const {
    if (run == last_ - 2) {
      work.fold(in_.data + element * size_of(in_.dtype), extent_[run], extent_[run + 1],
                extent_[run + 2], work.centres != nullptr ? work.centres + result : nullptr,
                work.totals + result * work.total_bytes);
      return;
    }
    const int64_t elements = product(run + 2, 1), inner = results(run + 2);
    for (int64_t kept = 0; kept < extent_[run]; ++kept) {
      for (int64_t row = 0; row < extent_[run + 1]; ++row, element += elements) {
        visit(work, run + 2, element, result + kept * inner);
      }
    }
  }

  const Tensor& in_;
  std::array<int64_t, kMaxRank + 3> extent_{};
  int last_ = 0;
};

const double* centres_of(const Call& call, int64_t count) {
  auto* centres = call.arena.allocate<double>(count);
  std::fill_n(centres, count, 0.0);
  if (call.in.size() == 1) return centres;
  const Tensor& given = call.in[1];
  require(given.count() == count || given.count() == 1, "reduce's centres");
  with_type<float, double>(given.dtype, [&]<class T>(T) {
    const int64_t step = given.count() == 1 ? 0 : 1;
    for (int64_t i = 0; i < count; ++i) centres[i] = given.as<const T>()[i * step];
  });
  return centres;
}

void store_wrapped(const uint64_t* totals, const Tensor& out) {
  with_any_type(out.dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) std::copy_n(totals, out.count(), out.as<T>());
  });
}

// Turns sums of `type` into doubles where they are.
void make_real(void* totals, int64_t count, DType type) {
  auto* bytes = static_cast<uint8_t*>(totals);
  // Only a sum of uint64 could reach the sign bit, and those come as floats.
  require(type != DType::u64, "reduce's input type");
  for (int64_t i = 0; i < count; ++i) {
    int64_t whole = 0;
    std::memcpy(&whole, bytes + 8 * i, 8);
    const auto real = static_cast<double>(whole);
    std::memcpy(bytes + 8 * i, &real, 8);
  }
}

// In: the data, and perhaps the centres of squares. Numbers: the Reduction, a bit for each reduced
// axis, whether to take the root, and perhaps a divisor.
Status reduce(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "reduce's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const auto reduction = static_cast<Reduction>(call.whole(0) & 3);
  const Walk walk(in, call.whole(1));
  const int64_t count = out.count();
  const Fold fold = HR_DISPATCH(find_fold)(reduction, in.dtype);
  require(fold != nullptr && walk.results() == count, "reduce's type and shape");

  if (reduction == Reduction::min || reduction == Reduction::max) {
    require(in.dtype == out.dtype, "reduce's output type");
    with_any_type(out.dtype, [&]<class T>(T) {
      std::fill_n(out.as<T>(), count, furthest_from<T>(reduction));
    });
    walk.run(fold, nullptr, out.data, size_of(out.dtype));
    return {};
  }

  void* totals = std::memset(call.arena.allocate<double>(count), 0, count * 8);
  walk.run(fold, reduction == Reduction::squares ? centres_of(call, count) : nullptr, totals, 8);
  const bool divided = call.numbers.size() > 3, to_integer = out.dtype < DType::f16;
  if (reduction == Reduction::sum && in.dtype < DType::f16) {
    if (to_integer && !divided) {
      store_wrapped(static_cast<uint64_t*>(totals), out);
      return {};
    }
    make_real(totals, count, in.dtype);
  }
  const std::span values(static_cast<double*>(totals), count);
  const auto apply = [&](auto function) {
    std::ranges::transform(values, values.begin(), function);
  };
  if (divided) apply([divisor = call.number(3)](double x) { return x / divisor; });
  if (call.whole(2) != 0) apply([](double x) { return std::sqrt(x); });
  if (to_integer) apply([](double x) { return std::trunc(x); });
  kernels::convert(vector_of(totals, DType::f64, count), vector_of(out.data, out.dtype, count), {});
  return {};
}
HR_KERNEL(reduce);

}  // namespace
}  // namespace headrace::primitives
