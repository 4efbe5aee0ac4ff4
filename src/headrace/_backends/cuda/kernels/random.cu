// Random tensors and noise, with the draws of native/primitives/random.cpp.
#include "bits.h"
#include "descriptors/call.h"
#include "shared/distributions.h"

namespace hr {

HR_INLINE int64_t count_options(const Tensor& from) {
  if (from.rank > 0) return from.shape[0];
  return static_cast<int64_t>(cast_bits(from.dtype, DType::i64, load_bits(from, 0)));
}

// Checks the options, and leaves the running sums of their weights in the scratch.
HR_INLINE void weigh_options(const Call& call, const Block& block) {
  block.alone([&] {
    const int64_t options = count_options(call.in[0]);
    if (options < 1) return block.fail(0, double(options));
    if (call.in_count == 1) return;
    const Tensor& weights = call.in[1];
    if (weights.count != options) return block.fail(1, double(weights.count), double(options));
    double sum = 0;
    for (int64_t i = 0; i < options; ++i) {
      const auto weight = load<double>(weights, i);
      if (weight < 0) return block.fail(2);
      reinterpret_cast<double*>(call.scratch)[i] = sum += weight;
    }
    if (!(sum >= 0x1p-1022 && sum - sum == 0)) block.fail(2);
  });
}
HR_ENTRY(weigh_options)

HR_INLINE void pick(const Call& call, const Block& block) {
  const Tensor &from = call.in[0], &out = call.out[0];
  const Draws draws(call.key, call.position);
  const int64_t options = count_options(from), each = from.rank == 0 ? 1 : from.count / options;
  const auto* const sums = reinterpret_cast<const double*>(call.scratch);
  block.spread(out.count, [&](int64_t i) {
    int64_t slice = i;
    const int64_t within = peel(slice, each);
    const double unit = unit_of(draws.ahead(slice));
    const int64_t index = call.in_count > 1 ? first_above(sums, options, unit * sums[options - 1])
                                            : static_cast<int64_t>(unit * double(options));
    if (from.rank == 0) return store_bits(out, i, index);
    store_bits(out, i, cast_bits(from.dtype, out.dtype, load_bits(from, index * each + within)));
  });
}
HR_ENTRY(pick)

// A thread for each pair of values.
HR_INLINE void normal(const Call& call, const Block& block) {
  const Tensor& out = call.out[0];
  const Draws draws(call.key, call.position);
  const double mean = call.numbers[1], stddev = call.numbers[2];
  const auto add = [&](int64_t i, auto noise) {
    if (i >= out.count) return;
    store(out, i, (call.in_count > 0 ? load<decltype(noise)>(call.in[0], i) : 0) + noise);
  };
  block.spread((out.count + 1) / 2, [&](int64_t i) {
    if (fits_float(out.dtype)) {
      const NormalPair pair = normal_pair(draws.ahead(i), float(mean), float(stddev));
      add(2 * i, pair.first);
      return add(2 * i + 1, pair.second);
    }
    Draws own = draws.branch(i);
    Normals normals(own);
    for (int k = 0; k < 2; ++k) add(2 * i + k, normals.next() * stddev + mean);
  });
}
HR_ENTRY(normal)

HR_INLINE void shot(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const Draws draws(call.key, call.position);
  const double factor = call.numbers[1];
  const int64_t levels = out.dtype == DType::u8 ? shot_levels(factor, out.count) : 0;
  block.spread(out.count, [&](int64_t i) {
    if (factor == 0) return store_bits(out, i, load_bits(in, i));
    const double mean = load<double>(in, i) / factor;
    if (levels == 0) {
      Draws own = draws.branch(i);
      return store(out, i, draw_poisson(own, mean) * factor);
    }
    const double unit = unit_of(draws.ahead(i));
    int64_t events = 0;
    for (PoissonSums sums(mean); events + 1 < levels && sums.next() <= unit;) ++events;
    store(out, i, static_cast<double>(events) * factor);
  });
}
HR_ENTRY(shot)

HR_INLINE void salt_and_pepper(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const Draws draws(call.key, call.position);
  const double hit = call.numbers[1], salted = hit * call.numbers[2];
  const auto axis = static_cast<int>(call.whole(5));
  const int64_t channels = axis < 0 ? 1 : in.shape[axis];
  const int64_t inner = axis < 0 ? 1 : count_of(in, axis + 1, in.rank);
  block.spread(out.count, [&](int64_t i) {
    int64_t outer = i;
    const int64_t within = peel(outer, inner);
    peel(outer, channels);
    const double unit = unit_of(draws.ahead(outer * inner + within));
    if (!(unit < hit)) return store_bits(out, i, load_bits(in, i));
    store(out, i, call.numbers[unit < salted ? 3 : 4]);
  });
}
HR_ENTRY(salt_and_pepper)

// The distributions that take no operand.
HR_INLINE void draw(const Call& call, const Block& block) {
  const Tensor& out = call.out[0];
  const Draws draws(call.key, call.position);
  const auto distribution = Distribution(call.whole(0));
  const double* const numbers = call.numbers;
  block.spread(out.count, [&](int64_t i) {
    if (distribution == Distribution::beta) {
      Draws own = draws.branch(i);
      Normals normals(own);
      return store(out, i, draw_beta(normals, numbers[1], numbers[2]));
    }
    const double unit = unit_of(draws.ahead(i));
    if (distribution == Distribution::coin) return store(out, i, unit < numbers[1] ? 1.0 : 0.0);
    store(out, i, min(numbers[3], unit * (numbers[2] - numbers[1]) + numbers[1]));
  });
}
HR_ENTRY(draw)

}  // namespace hr
