// Sums and extremes over any axes. Each result is made in parts, whose number follows from the
// sample's shape alone, and so does the order of a sum.
#include "bits.h"
#include "descriptors/call.h"

namespace hr {

// Numbers: the parts, then those of native/primitives/reduce.cpp.
struct Reduction {
  enum class Kind : uint8_t { min, max, sum, squares };

  const int64_t parts;
  const Kind kind;
  const DType type;

  HR_INLINE explicit Reduction(const Call& call)
      : parts(call.whole(0)), kind(Kind(call.whole(1))), type(call.in[0].dtype) {}

  // Calls `body(none)`, with what the totals of this type start from.
  template <class Body>
  HR_INLINE void with_total(Body body) const {
    const bool least = kind == Kind::min;
    if (is_float(type) || kind == Kind::squares) {
      const auto infinity = bit_cast<double>(uint64_t{0x7FF} << 52);
      return body(kind >= Kind::sum ? 0 : least ? infinity : -infinity);
    }
    if (kind == Kind::sum) return body(uint64_t{0});
    const uint64_t highest = ~uint64_t{0} >> (64 - 8 * size_of(type) + is_signed(type));
    if (is_signed(type)) return body(static_cast<int64_t>(least ? highest : ~highest));
    body(least ? highest : 0);
  }

  // A NaN in `x` loses the comparison.
  template <class T>
  HR_INLINE T join(T so_far, T x) const {
    if (kind >= Kind::sum) return so_far + x;
    return (kind == Kind::min ? x < so_far : x > so_far) ? x : so_far;
  }
};

// The reduced axes or the kept ones, merged where they are neighbours. The innermost comes first.
struct Runs {
  int64_t extent[kMaxRank / 2] = {}, step[kMaxRank / 2] = {};
  int64_t count = 1;
  int runs = 0;

  HR_INLINE Runs(const Tensor& in, int64_t axes) {
    int64_t inner = 1;
    for (int axis = in.rank - 1; axis >= 0; inner *= in.shape[axis--]) {
      if ((axes >> axis & 1) == 0 || in.shape[axis] == 1) continue;
      count *= in.shape[axis];
      if (runs > 0 && step[runs - 1] * extent[runs - 1] == inner) {
        extent[runs - 1] *= in.shape[axis];
      } else if (in.count > 0) {
        extent[runs] = in.shape[axis];
        step[runs++] = inner;
      }
    }
  }

  HR_INLINE int64_t offset(int64_t index) const {
    int64_t total = 0;
    for (int i = 0; i < runs; ++i)
      total += (i + 1 < runs ? peel(index, extent[i]) : index) * step[i];
    return total;
  }
};

HR_INLINE void reduce_parts(const Call& call, const Block& block) {
  const Reduction how(call);
  const Tensor& in = call.in[0];
  const Runs reduced(in, call.whole(2)), kept(in, ~call.whole(2));
  const int64_t results = call.out[0].count;
  const bool centred = call.in_count > 1, squares = how.kind == Reduction::Kind::squares;
  how.with_total([&](auto none) {
    using Total = decltype(none);
    block.spread(results * how.parts, [&](int64_t i) {
      // Neighbouring threads read neighbouring elements.
      const bool along = reduced.step[0] == 1;
      const int64_t low = peel(i, along ? how.parts : results);
      const int64_t result = along ? i : low, part = along ? low : i, base = kept.offset(result);
      const double centre =
          centred ? load<double>(call.in[1], call.in[1].count > 1 ? result : 0) : 0;
      Total total = none;
      for (int64_t j = part; j < reduced.count; j += how.parts) {
        const int64_t at = base + reduced.offset(j);
        if constexpr (kIsFloat<Total>) {
          const auto x = load<double>(in, at);
          total = how.join(total, squares ? (x - centre) * (x - centre) : x);
        } else {
          total = how.join(total, static_cast<Total>(load_bits(in, at)));
        }
      }
      reinterpret_cast<Total*>(call.scratch)[part * results + result] = total;
    });
  });
}
HR_ENTRY(reduce_parts)

HR_INLINE void reduce_join(const Call& call, const Block& block) {
  const Reduction how(call);
  const Tensor& out = call.out[0];
  const bool divided = call.number_count > 4, to_integer = !is_float(out.dtype);
  how.with_total([&](auto none) {
    using Total = decltype(none);
    block.spread(out.count, [&](int64_t i) {
      Total total = none;
      for (int64_t part = 0; part < how.parts; ++part) {
        total = how.join(total, reinterpret_cast<const Total*>(call.scratch)[part * out.count + i]);
      }
      double value = 0;
      if constexpr (kIsFloat<Total>) {
        value = total;
      } else {
        if (to_integer && !divided) return store_bits(out, i, total);
        value = static_cast<double>(static_cast<int64_t>(total));
      }
      if (divided) value /= call.numbers[4];
      if (call.whole(3) != 0) value = sqrt(value);
      store(out, i, to_integer ? trunc(value) : value);
    });
  });
}
HR_ENTRY(reduce_join)

}  // namespace hr
