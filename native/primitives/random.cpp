// Random tensors and noise. See _tape/primitives/random.py for each distribution's operands.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/call.h"
#include "kernels/kernels.h"
#include "primitives/distributions.h"
#include "primitives/elements.h"

namespace headrace::primitives {
namespace {

using hr::Distribution, hr::Draws, hr::first_above, hr::Normals;

constexpr int64_t kBlock = 2048;  // values at a time; even, since normal ones come in pairs

Tensor part_of(const Tensor& all, int64_t first, int64_t count) {
  return vector_of(all.data + first * size_of(all.dtype), all.dtype, count);
}

const Tensor& signal_of(const Call& call) {
  require(call.in.size() == 1 && call.in[0].dtype == call.out[0].dtype &&
              call.in[0].count() == call.out[0].count(),
          "the input of noise");
  return call.in[0];
}

// `make(values, count)` gets the input's values, or zeros, and leaves the output's in their place.
// There is room for one more.
template <class T, class Make>
void in_blocks(const Call& call, const Make& make) {
  const Tensor& out = call.out[0];
  const int64_t total = out.count();
  T* const values = call.arena.allocate<T>(std::min(total, kBlock) + 1);
  for (int64_t first = 0; first < total; first += kBlock) {
    const int64_t count = std::min(kBlock, total - first);
    const Tensor block = vector_of(values, kTypeOf<T>, count);
    values[count] = 0;
    if (call.in.empty()) {
      std::fill_n(values, count, T{0});
    } else {
      kernels::convert(part_of(signal_of(call), first, count), block, {});
    }
    make(values, count);
    if (out.dtype == DType::f32) {
      std::copy_n(values, count, out.as<float>() + first);
    } else {
      kernels::convert(block, part_of(out, first, count), {});
    }
  }
}

// Calls `use(index, unit)` for `total` numbers in [0, 1).
template <class Use>
void for_units(const Call& call, Draws& draws, int64_t total, const Use& use) {
  double* const units = call.arena.allocate<double>(std::min(total, kBlock));
  for (int64_t first = 0; first < total; first += kBlock) {
    const int64_t count = std::min(kBlock, total - first);
    HR_DISPATCH(fill_uniform)(draws.take(count), count, 0, 1, 1, units);
    for (int64_t i = 0; i < count; ++i) use(first + i, units[i]);
  }
}

// Calls `body` with an unsigned number as wide as `type`, for work that only moves values.
template <class Body>
void with_bits(DType type, const Body& body) {
  const int64_t size = size_of(type);
  size == 1   ? body(uint8_t{})
  : size == 2 ? body(uint16_t{})
  : size == 4 ? body(uint32_t{})
              : body(uint64_t{});
}

template <class Bits>
Bits bits_of(double value, DType type) {
  Bits bits{};
  kernels::fill(vector_of(&bits, type, 1), 0, {&value, 1});
  return bits;
}

// The output's element `index`, whatever its type.
template <class Bits>
void put(uint8_t* data, int64_t index, Bits bits) {
  std::memcpy(data + index * sizeof(Bits), &bits, sizeof(Bits));
}

void coin(const Call& call, Draws& draws) {
  const Tensor& out = call.out[0];
  with_bits(out.dtype, [&]<class Bits>(Bits) {
    for_units(call, draws, out.count(),
              [to = out.data, one = bits_of<Bits>(1, out.dtype), chance = call.number(1)](
                  int64_t i, double unit) { put<Bits>(to, i, one * (unit < chance)); });
  });
}

Status invalid(std::string why) { return {Fault::invalid, std::move(why)}; }

// The running sums of `weights`, one for each of `options`.
Status accumulate(const Tensor& weights, int64_t options, Arena& arena, std::span<double>& sums) {
  if (weights.count() != options) {
    return invalid("`p` has " + std::to_string(weights.count()) + " values for " +
                   std::to_string(options) + " options. Give it one for each.");
  }
  sums = {arena.allocate<double>(options), static_cast<size_t>(options)};
  kernels::convert(part_of(weights, 0, options), vector_of(sums.data(), DType::f64, options), {});
  const bool negative = std::ranges::any_of(sums, [](double weight) { return weight < 0; });
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  if (!negative && std::isnormal(sums.back())) return {};
  return invalid("`p` must hold finite numbers of 0 or more, and not only zeros.");
}

Status pick(const Call& call, Draws& draws) {
  require(!call.in.empty(), "the options to pick from");
  const Tensor& out = call.out[0];
  Tensor from = call.in[0];
  int64_t options = from.shape[0];
  if (from.rank == 0) {
    kernels::convert(part_of(from, 0, 1), vector_of(&options, DType::i64, 1), {});
  }
  if (options < 1) {
    return invalid("there are " + std::to_string(options) + " options. Give at least one.");
  }
  std::span<double> sums;
  if (call.in.size() > 1) {
    if (Status status = accumulate(call.in[1], options, call.arena, sums); !status.ok()) {
      return status;
    }
  }
  if (from.rank > 0 && from.dtype != out.dtype) {
    const Tensor given = part_of(from, 0, from.count());
    from = vector_of(call.arena.allocate<double>(given.count()), out.dtype, given.count());
    require(given.count() == options, "options that are to be converted");
    kernels::convert(given, from, {});
  }
  const int64_t each = from.rank == 0 ? 1 : from.count() / options;
  require(each > 0 && out.count() % each == 0, "the shape of what is picked");
  const double total = sums.empty() ? static_cast<double>(options) : sums.back();
  with_bits(out.dtype, [&]<class Bits>(Bits) {
    const uint8_t* const table = from.rank == 0 ? nullptr : from.data;
    for_units(call, draws, out.count() / each, [=, to = out.data](int64_t i, double unit) {
      const int64_t index = sums.empty() ? static_cast<int64_t>(unit * total)
                                         : first_above(sums.data(), options, unit * total);
      if (table == nullptr) return put(to, i, static_cast<Bits>(index));
      if (each == 1)
        return void(std::memcpy(to + i * sizeof(Bits), table + index * sizeof(Bits), sizeof(Bits)));
      const int64_t size = each * sizeof(Bits);
      std::memcpy(to + i * size, table + index * size, size);
    });
  });
  return {};
}

void normal(const Call& call, Draws& draws) {
  const double mean = call.number(1), stddev = call.number(2);
  const DType type = call.out[0].dtype;
  if (type == DType::f32 || size_of(type) < 4) {
    return in_blocks<float>(call, [&](float* values, int64_t count) {
      const int64_t pairs = (count + 1) / 2;
      HR_DISPATCH(add_normal)
      (draws.take(pairs), pairs, static_cast<float>(mean), static_cast<float>(stddev), values);
    });
  }
  uint64_t pair = 0;
  in_blocks<double>(call, [&](double* values, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
      Draws own = draws.branch(pair++);
      Normals normals(own);
      values[i] += normals.next() * stddev + mean;
      values[i + 1] += normals.next() * stddev + mean;
    }
  });
}

// Bytes have 256 means and saturate after `levels` - 1 events, so one table holds every
// distribution.
void shot_by_table(const Call& call, Draws& draws, double factor, int64_t levels) {
  double* const sums = call.arena.allocate<double>(256 * levels);
  uint8_t* const results = call.arena.allocate<uint8_t>(levels);
  for (int64_t k = 0; k < levels; ++k)
    results[k] = saturate<uint8_t>(static_cast<double>(k) * factor);
  for (int value = 0; value < 256; ++value) {
    hr::PoissonSums poisson(value / factor);
    std::generate_n(sums + value * levels, levels, [&] { return poisson.next(); });
  }
  for_units(call, draws, call.out[0].count(),
            [=, from = signal_of(call).data, to = call.out[0].data](int64_t i, double unit) {
              to[i] = results[first_above(sums + from[i] * levels, levels, unit)];
            });
}

void shot(const Call& call, Draws& draws) {
  const Tensor &in = signal_of(call), &out = call.out[0];
  const double factor = call.number(1);
  if (factor == 0) return void(std::memcpy(out.data, in.data, out.bytes()));
  const int64_t levels = out.dtype == DType::u8 ? hr::shot_levels(factor, out.count()) : 0;
  if (levels > 0) return shot_by_table(call, draws, factor, levels);
  uint64_t index = 0;
  in_blocks<double>(call, [&](double* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      Draws own = draws.branch(index++);
      values[i] = draw_poisson(own, values[i] / factor) * factor;
    }
  });
}

void salt_and_pepper(const Call& call, Draws& draws) {
  const Tensor &in = signal_of(call), &out = call.out[0];
  const double hit = call.number(1), salted = hit * call.number(2);
  const int64_t axis = call.whole(5);
  require(axis >= -1 && axis < in.rank, "the channel axis");
  const int64_t channels = axis < 0 ? 1 : in.shape[axis];
  const int64_t inner = axis < 0 ? 1 : in.stride[axis] / size_of(in.dtype);
  std::memcpy(out.data, in.data, out.bytes());
  with_bits(out.dtype, [&]<class Bits>(Bits) {
    const std::array colours{bits_of<Bits>(call.number(4), out.dtype),
                             bits_of<Bits>(call.number(3), out.dtype)};
    for_units(call, draws, out.count() / channels, [=, to = out.data](int64_t i, double unit) {
      if (!(unit < hit)) return;
      const int64_t within = inner == 1 ? 0 : i % inner, first = (i - within) * channels + within;
      for (int64_t c = 0; c < channels; ++c) put(to, first + c * inner, colours[unit < salted]);
    });
  });
}

// Numbers: the distribution, then its parameters.
Status random(const Call& call) {
  require(call.out.size() == 1, "random's output");
  Draws draws(call.key, call.position);
  switch (static_cast<Distribution>(call.whole(0))) {
    case Distribution::uniform:
      in_blocks<double>(call, [&](double* values, int64_t count) {
        const double low = call.number(1), span = call.number(2) - low;
        HR_DISPATCH(fill_uniform)(draws.take(count), count, low, span, call.number(3), values);
      });
      return {};
    case Distribution::coin:
      coin(call, draws);
      return {};
    case Distribution::pick:
      return pick(call, draws);
    case Distribution::normal:
      normal(call, draws);
      return {};
    case Distribution::beta: {
      const double alpha = call.number(1), beta = call.number(2);
      require(alpha > 0 && beta > 0 && std::isfinite(alpha + beta), "beta's parameters");
      uint64_t index = 0;
      in_blocks<double>(call, [&](double* values, int64_t count) {
        std::generate_n(values, count, [&] {
          Draws own = draws.branch(index++);
          Normals normals(own);
          return draw_beta(normals, alpha, beta);
        });
      });
      return {};
    }
    case Distribution::shot:
      shot(call, draws);
      return {};
    case Distribution::salt_and_pepper:
      salt_and_pepper(call, draws);
      return {};
  }
  throw std::logic_error("no such distribution");
}
HR_KERNEL(random);

}  // namespace
}  // namespace headrace::primitives
