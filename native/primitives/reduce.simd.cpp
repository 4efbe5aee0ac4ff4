// Plain loops that the compiler vectorises. The order of a sum follows from the shape alone.
#include "primitives/reduce.h"

namespace headrace::primitives::HR_TARGET {
namespace {

// A rule makes a term of each element, and joins terms and totals. A few terms never overflow.
template <class T, Reduction kExtreme>
struct Extreme {
  using In = T;
  using Term = T;
  using Total = T;
  static constexpr Total kNone = furthest_from<T>(kExtreme);
  static Term term(T x, const double* /*centres*/, int64_t /*at*/) { return x; }
  // A NaN in `x` loses the comparison.
  static T join(T so_far, T x) {
    return (kExtreme == Reduction::min ? x < so_far : x > so_far) ? x : so_far;
  }
  static Total join_four(Total total, T a, T b, T c, T d) {
    return join(join(join(join(total, a), b), c), d);
  }
};

template <class T>
struct Sum {
  using In = T;
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  using Term = std::conditional_t<sizeof(T) <= 2, int32_t, Total>;
  static constexpr Total kNone = 0;
  static Term term(T x, const double* /*centres*/, int64_t /*at*/) { return x; }
  static Total join(Total so_far, Total x) { return so_far + x; }
  static Total join_four(Total total, Term a, Term b, Term c, Term d) {
    return total + ((a + b) + (c + d));
  }
};

template <class T>
struct Squares : Sum<double> {
  using In = T;
  static Term term(T x, const double* centres, int64_t at) {
    return (x - centres[at]) * (x - centres[at]);
  }
};

template <class Rule>
[[gnu::noinline]] void fold_rows(const typename Rule::In* __restrict in, int64_t rows,
                                 int64_t width, const double* __restrict centres,
                                 typename Rule::Total* __restrict totals) {
  for (; rows >= 4; rows -= 4, in += 4 * width) {
    for (int64_t i = 0; i < width; ++i) {
      totals[i] = Rule::join_four(
          totals[i], Rule::term(in[i], centres, i), Rule::term(in[width + i], centres, i),
          Rule::term(in[2 * width + i], centres, i), Rule::term(in[3 * width + i], centres, i));
    }
  }
  for (; rows > 0; --rows, in += width) {
    for (int64_t i = 0; i < width; ++i) {
      totals[i] = Rule::join(totals[i], Rule::term(in[i], centres, i));
    }
  }
}

constexpr int64_t kLongRow = 1024;

// Narrow rows would leave most of a vector idle, so `group` of them are taken as one long row.
template <class Rule>
void fold_groups(const typename Rule::In* in, int64_t rows, int64_t width, int64_t group,
                 const double* centres, typename Rule::Total* totals) {
  alignas(64) typename Rule::Total partial[kLongRow];
  alignas(64) double repeated[kLongRow];
  const int64_t length = group * width;
  for (int64_t i = 0; i < length; ++i) partial[i] = Rule::kNone;
  if (centres != nullptr) {
    repeated[0] = centres[0];
    for (int64_t i = 1; i < width; ++i) repeated[i] = centres[i];
    for (int64_t i = width; i < length; ++i)
      repeated[i] = width == 1 ? centres[0] : repeated[i - width];
    centres = repeated;
  }
  fold_rows<Rule>(in, rows / group, length, centres, partial);
  fold_rows<Rule>(in + rows / group * length, 1, rows % group * width, centres, partial);
  for (int64_t half = length / 2; half >= width; half /= 2) {
    for (int64_t i = 0; i < half; ++i) partial[i] = Rule::join(partial[i], partial[half + i]);
  }
  for (int64_t i = 0; i < width; ++i) totals[i] = Rule::join(totals[i], partial[i]);
}

// The channels of pixels. With `kRows` known, the loop is vectorised across them.
template <class Rule, int kRows>
void fold_each(const typename Rule::In* __restrict in, int64_t outer, int64_t rows,
               const double* __restrict centres, typename Rule::Total* __restrict totals) {
  if (kRows != 0) rows = kRows;
  for (int64_t i = 0; i < outer; ++i) {
    auto total = totals[i];
    for (int64_t row = 0; row < rows; ++row) {
      total = Rule::join(total, Rule::term(in[i * rows + row], centres, i));
    }
    totals[i] = total;
  }
}

template <class Rule>
void fold(const void* data, int64_t outer, int64_t rows, int64_t width, const double* centres,
          void* results) {
  const auto* in = static_cast<const typename Rule::In*>(data);
  auto* totals = static_cast<typename Rule::Total*>(results);
  if (width == 1 && rows == 3) return fold_each<Rule, 3>(in, outer, rows, centres, totals);
  if (width == 1 && rows < 32) return fold_each<Rule, 0>(in, outer, rows, centres, totals);
  int64_t group = 1;
  // A longer row costs more to set up and to fold at the end.
  while (2 * group * width <= kLongRow && (group * width < 32 ? 8 : 64) * group <= rows) group *= 2;
  for (; outer > 0; --outer, in += rows * width, totals += width) {
    if (group > 2) {
      fold_groups<Rule>(in, rows, width, group, centres, totals);
    } else {
      fold_rows<Rule>(in, rows, width, centres, totals);
    }
    if (centres != nullptr) centres += width;
  }
}

template <class T>
Fold fold_for(Reduction reduction) {
  if (reduction == Reduction::min) return fold<Extreme<T, Reduction::min>>;
  if (reduction == Reduction::max) return fold<Extreme<T, Reduction::max>>;
  if (reduction == Reduction::sum) return fold<Sum<T>>;
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, uint8_t>) return fold<Squares<T>>;
  return nullptr;
}

}  // namespace

Fold find_fold(Reduction reduction, DType type) {
  // clang-format off
  switch (type) {
    case DType::u8: return fold_for<uint8_t>(reduction);
    case DType::u16: return fold_for<uint16_t>(reduction);
    case DType::u32: return fold_for<uint32_t>(reduction);
    case DType::u64: return fold_for<uint64_t>(reduction);
    case DType::i8: return fold_for<int8_t>(reduction);
    case DType::i16: return fold_for<int16_t>(reduction);
    case DType::i32: return fold_for<int32_t>(reduction);
    case DType::i64: return fold_for<int64_t>(reduction);
    case DType::f32: return fold_for<float>(reduction);
    case DType::f64: return fold_for<double>(reduction);
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace headrace::primitives::HR_TARGET
