// Checks the kernels against a plain reference on random cases, on every target, and prints a
// digest of their outputs, which must be the same on every machine.
//
// Usage: kernels_check convert|widths|fill|resample|extremes|batch [CASES [FIRST_SEED]]
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "core/target.h"
#include "kernels_reference.h"
#include "kernels_samples.h"

namespace {

using namespace headrace::kernels;
using namespace samples;
using reference::Exact;

uint64_t seed = 0;
uint64_t digest = 0;
Arena arena;

void require(bool holds, const char* what, Exact got = 0, Exact wanted = 0) {
  if (holds) return;
  std::fprintf(stderr, "seed %llu on %s: %s (got %.20Lg, wanted %.20Lg)\n",
               static_cast<unsigned long long>(seed), name_of(active_target()).data(), what, got,
               wanted);
  std::exit(1);
}

void add_to_digest(const std::vector<uint8_t>& bytes) {
  for (const uint8_t byte : bytes) digest = (digest ^ byte) * 0x100000001B3;
}

// Processors differ in the sign and payload of the NaNs that they make.
std::vector<uint8_t> canonical_bytes(const Tensor& tensor) {
  if (!reference::is_float(tensor.dtype)) return bytes_of(tensor);
  std::vector<uint8_t> bytes = bytes_of(tensor);
  const int64_t size = size_of(tensor.dtype);
  for (uint8_t* at = bytes.data(); at != bytes.data() + bytes.size(); at += size) {
    const bool huge = (at[size - 1] & 0x7C) == 0x7C;
    if (huge && std::isnan(reference::read(tensor.dtype, at))) std::fill_n(at, size, 0xFF);
  }
  return bytes;
}

// Runs `check` on each target, more than once if the machine has few. It has random numbers of its
// own, so that the number of targets has no effect on later draws.
template <class Check>
void on_every_target(Random& random, Check check) {
  static const std::vector<Target> targets = available_targets();
  Random own(random.bits());
  for (size_t i = 0; i < std::max<size_t>(targets.size(), 3); ++i) {
    select_target(targets[targets.size() - 1 - i % targets.size()]);
    check(own);
    arena.reset();
  }
}

void require_bytes(Sample& out, const std::vector<uint8_t>& wanted, const char* what) {
  const std::vector<uint8_t> got = canonical_bytes(out.tensor);
  if (got != wanted) {
    const int64_t size = size_of(out.tensor.dtype);
    const int64_t at =
        (std::mismatch(got.begin(), got.end(), wanted.begin()).first - got.begin()) / size * size;
    require(false, what, reference::read(out.tensor.dtype, &got[at]),
            reference::read(out.tensor.dtype, &wanted[at]));
  }
  require(out.gaps_untouched(), "bytes between elements were written");
}

// What `convert` should make of `in`.
std::vector<uint8_t> stored_bytes(const Tensor& in, DType type, const Store& store) {
  Sample out(type, Shape(in.shape.begin(), in.shape.begin() + in.rank));
  uint8_t* to = out.tensor.data;
  each(in, store.axis, [&](const uint8_t* at, int64_t index) {
    reference::write(type, reference::stored(type, reference::read(in.dtype, at), store, index),
                     to);
    to += size_of(type);
  });
  return canonical_bytes(out.tensor);
}

// Often one at which a cast could go wrong.
Exact awkward_value(Random& random) {
  if (random.one_in(32))
    return random.pick<double>({NAN, INFINITY, 1e300, 0, 0.49999997F, 0.49999999999999994});
  const Exact sign = random.pick({1, 1, -1});
  if (random.one_in(2)) return sign * static_cast<Exact>(random.between(0, 1200)) / 4;
  if (random.one_in(2)) {
    const uint64_t bits = random.bits();
    return sign * std::ldexp(static_cast<Exact>(bits), static_cast<int>(random.between(-92, 2)));
  }
  // The limits of the types, and ties between two halves. Sums are exact in a 64-bit significand.
  const Exact edge = random.pick<Exact>(
      {128, 256, 2049, 2051, 32768, 65520, 65536, 0x1p31, 0x1p32, 0x1p53, 0x1p63});
  const Exact nudge = random.pick<Exact>({0, 1, -1, 0.5, -0.5, 0x1p-30, -0x1p-30});
  return sign * (edge + (edge < 0x1p40 ? nudge : std::trunc(nudge)));
}

Shape random_shape(Random& random, int64_t most) {
  Shape shape;
  for (int64_t rank = random.between(0, 5); rank > 0; --rank) {
    shape.push_back(random.one_in(40)
                        ? 0
                        : random.extent(random.one_in(2) ? std::min<int64_t>(most, 5) : most));
    most /= std::max<int64_t>(shape.back(), 1);
  }
  return shape;
}

void check_convert(Random& random) {
  // Half the cases are 8-bit images; the others go through each pair of types in turn.
  const bool image = seed % 2;
  const DType from = image ? DType::u8 : static_cast<DType>(seed / 2 % 12);
  const DType to = image ? random.pick({DType::u8, DType::u8, DType::f16, DType::f32})
                         : static_cast<DType>(seed / 24 % 12);
  Shape shape = image ? Shape{random.extent(80), random.extent(140),
                              random.pick<int64_t>({1, 2, 3, 3, 3, 4, 5})}
                      : random_shape(random, 3000);
  if (image && random.one_in(16)) shape = {random.between(1, 7), random.between(1000, 2100), 3};
  if (image && random.one_in(32)) shape = {random.between(129, 150), random.between(129, 200), 3};
  if (image && random.one_in(8)) shape.insert(shape.begin(), 2);
  const Sample values(from, shape);
  each(values.tensor, 0, [&](uint8_t* at, int64_t) {
    if (image) return void(*at = static_cast<uint8_t>(random.bits()));
    reference::write(from, reference::cast(from, awkward_value(random)), at);
  });
  Tensor in = values.tensor;
  const bool repeats = in.rank > 0 && random.one_in(8);
  if (repeats) in.stride[random.between(0, in.rank - 1)] = 0;
  const RandomStore how(shape, random);
  const std::vector<uint8_t> wanted = stored_bytes(in, to, how.store);
  add_to_digest(wanted);

  on_every_target(random, [&](Random& own) {
    const Sample strided(in, &own);
    Sample out(to, shape, own.one_in(3) ? nullptr : &own);
    convert(repeats || own.one_in(4) ? in : strided.tensor, out.tensor, how.store);
    require_bytes(out, wanted, "convert differs from the reference");
  });
}

// Every short width with every channel count, between every pair of plain and mirrored layouts.
void check_widths(Random& random) {
  const Shape shape{2, static_cast<int64_t>(seed / 4 % 130 + 1),
                    static_cast<int64_t>(seed % 4 + 1)};
  const auto lay_out = [&](Tensor& tensor, int layout) {
    if (layout & 1) tensor.stride = {shape[1], 1, shape[0] * shape[1]};
    if (layout & 2) tensor.flip(1);
  };
  for (int from = 0; from < 4; ++from) {
    Sample in(DType::u8, shape);
    lay_out(in.tensor, from);
    each(in.tensor, 0, [&](uint8_t* at, int64_t) { *at = static_cast<uint8_t>(random.bits()); });
    const std::vector<uint8_t> wanted = bytes_of(in.tensor);
    add_to_digest(wanted);
    on_every_target(random, [&](Random&) {
      for (int to = 0; to < 2; ++to) {
        Sample out(DType::u8, shape);
        lay_out(out.tensor, to);
        convert(in.tensor, out.tensor, {});
        require_bytes(out, wanted, "a change of layout changed the values");
      }
    });
  }
}

void check_fill(Random& random) {
  const DType type = random.dtype();
  const Shape shape = random_shape(random, 6000);
  const int axis = shape.empty() ? 0 : static_cast<int>(random.between(0, std::ssize(shape) - 1));
  std::vector<double> values(shape.empty() || random.one_in(2) ? 1 : shape[axis]);
  for (double& value : values) value = static_cast<double>(awkward_value(random));
  const Sample packed(type, shape);
  each(packed.tensor, axis, [&](uint8_t* at, int64_t index) {
    reference::write(type, reference::cast(type, values[values.size() > 1 ? index : 0]), at);
  });
  const std::vector<uint8_t> wanted = canonical_bytes(packed.tensor);
  add_to_digest(wanted);
  on_every_target(random, [&](Random& own) {
    Sample out(type, shape, &own);
    fill(out.tensor, axis, values);
    require_bytes(out, wanted, "fill differs from the reference");
  });
}

AxisMap random_map(Random& random, int64_t source_size, int64_t size, Edge edge) {
  const double whole = static_cast<double>(source_size);
  AxisMap map{0,    whole,      size, static_cast<Filter>(random.between(0, 5)), !random.one_in(4),
              edge, source_size};
  if (random.one_in(2)) {
    const double beyond = edge == Edge::clamp && random.one_in(3) ? whole : 0;
    map.begin = random.real(-beyond, whole / 2);
    map.end = random.real(map.begin, whole + beyond);
  }
  if (random.one_in(4)) std::swap(map.begin, map.end);
  return map;
}

// The size of the values that `check_resampling` draws.
double amplitude_of(DType type) {
  return size_of(type) == 1 ? 255 : type == DType::f16 ? 100 : 30000;
}

void require_close_to_reference(const Tensor& in, const Tensor& out, const Resampling& how) {
  std::vector<double> values;
  each(in, 0, [&](const uint8_t* at, int64_t) {
    values.push_back(static_cast<double>(reference::read(in.dtype, at)));
  });
  Shape shape(in.shape.begin(), in.shape.begin() + in.rank);
  const bool bytes = in.dtype == DType::u8 && how.dtype == DType::u8 && how.axes == 2;
  bool tied = false;
  // Pillow keeps 8-bit images in 8 bits between its passes, so their order matters.
  const auto lost = [&](int i) { return how.map[i].source_size - how.map[i].size; };
  const bool y_first = lost(0) > std::max<int64_t>(0, 2 * lost(1));
  for (int pass = 0; pass < how.axes; ++pass) {
    const int i = y_first ? pass : how.axes - 1 - pass;
    reference::resample(values, shape, how.first_axis + i, how.map[i], tied);
    if (bytes && pass == 0 && how.map[i].edge == Edge::renormalise) {
      for (double& value : values) value = std::clamp(value, 0.0, 255.0);
    }
  }
  if (tied) return;
  // Fixed point costs about a tenth of a level; floats, a few last places for each pass.
  const bool doubles = in.dtype == DType::f64 && how.dtype == DType::f64;
  const double arithmetic = bytes ? 0.15 : amplitude_of(in.dtype) * (doubles ? 1e-11 : 1.5e-6);
  const double* wanted = values.data();
  each(out, 0, [&](const uint8_t* at, int64_t) {
    const Exact got = reference::read(out.dtype, at);
    const bool between = out.dtype == DType::boolean
                             ? got == reference::cast(out.dtype, *wanted - arithmetic) ||
                                   got == reference::cast(out.dtype, *wanted + arithmetic)
                             : got >= reference::cast(out.dtype, *wanted - arithmetic) &&
                                   got <= reference::cast(out.dtype, *wanted + arithmetic);
    require(between, "resample is far from the reference", got, *wanted);
    ++wanted;
  });
}

void check_resampling(Random& random, DType type, const Shape& shape, const Resampling& how) {
  const bool decodable = type == DType::u8 && shape.size() == 3 && how.first_axis == 0 &&
                         how.axes == 2 && shape[2] <= 4;
  const bool grey = decodable && random.one_in(6);
  const bool stark = random.one_in(3);  // black and white only, for the most overshoot
  const Sample values(type, shape);
  const double high = amplitude_of(type), low = reference::saturate(type, -1) < 0 ? -high : 0;
  each(values.tensor, 0, [&](uint8_t* at, int64_t) {
    reference::write(
        type, reference::cast(type, stark ? random.pick({low, high}) : random.real(low, high)), at);
  });
  Tensor in = values.tensor;
  if (grey) in.stride[2] = 0;

  Shape out_shape = shape;
  for (int i = 0; i < how.axes; ++i) out_shape[how.first_axis + i] = how.map[i].size;
  const Sample whole(how.dtype, out_shape);
  resample(in, whole.tensor, how, {}, arena);
  require_close_to_reference(in, whole.tensor, how);
  add_to_digest(canonical_bytes(whole.tensor));

  // Any part of it, from its footprint alone and with any strides and Store, has the same bits.
  on_every_target(random, [&](Random& own) {
    Resampling part = how;
    Tensor window = in, unfused = whole.tensor;
    Shape part_shape = out_shape;
    for (int i = 0; i < how.axes; ++i) {
      const int axis = how.first_axis + i;
      AxisMap& map = part.map[i];
      if (own.one_in(2)) {
        map.first = own.between(0, map.size);
        part_shape[axis] =
            own.between(own.one_in(8) || map.first == map.size ? 0 : 1, map.size - map.first);
        unfused.narrow(axis, map.first, part_shape[axis]);
      }
      const Interval needed = footprint(map, part_shape[axis]);
      require(0 <= needed.begin && needed.begin < needed.end && needed.end <= map.source_size,
              "the footprint is empty or off the image");
      if (own.one_in(4)) continue;
      map.source_first = needed.begin;
      window.narrow(axis, needed.begin, needed.end - needed.begin);
    }
    const DType to = own.one_in(6) ? own.dtype() : own.pick({how.dtype, DType::f32, DType::f16});
    const RandomStore store(part_shape, own);
    const std::vector<uint8_t> wanted = stored_bytes(unfused, to, store.store);
    const Sample strided(window, &own);
    Sample out(to, part_shape, &own);
    resample(strided.tensor, out.tensor, part, store.store, arena);
    require_bytes(out, wanted, "a fused resample differs from the unfused one");

    if (decodable) {
      Decoder decoder(window, grey);
      require(resample(decoder, out.tensor, part, store.store, arena).ok(), "good rows failed");
      require_bytes(out, wanted, "resampling rows differs from resampling a tensor");
      Decoder cut(window, grey, static_cast<int>(own.between(0, window.shape[0] - 1)));
      require(resample(cut, out.tensor, part, store.store, arena).fault == Fault::truncated,
              "a decoder's fault was lost");
    }
    // A wrong window gives wrong values, but the sanitizer must have nothing to say.
    for (AxisMap& map : part.map) map.source_first += own.between(-200, 200);
    resample(strided.tensor, out.tensor, part, store.store, arena);
    require(out.gaps_untouched(), "bytes between elements were written");
  });
}

void check_footprint(const AxisMap& map) {
  bool tied = false;
  for (int64_t output = 0; output < map.size; output += 7) {
    AxisMap part = map;
    part.first = output;
    const Interval got = footprint(part, 1);
    const std::vector<reference::Tap> taps = reference::taps_of(map, output, tied);
    require(std::abs(got.begin - taps.front().index) <= 1, "the footprint's start is loose",
            got.begin, taps.front().index);
    require(std::abs(got.end - 1 - taps.back().index) <= (tied ? 2 : 1),
            "the footprint's end is loose", got.end - 1, taps.back().index);
  }
}

void check_resample(Random& random) {
  const bool image = seed % 2;
  const DType type = image              ? DType::u8
                     : random.one_in(2) ? random.dtype()
                                        : random.pick({DType::f32, DType::u8, DType::i16});
  Resampling how;
  how.axes = image ? 2 : static_cast<int>(random.between(1, 3));
  how.dtype = image || random.one_in(2) ? type : random.one_in(2) ? DType::f32 : random.dtype();
  const Edge edge = random.one_in(4) ? Edge::renormalise : Edge::clamp;
  Shape shape;
  while (shape.size() < 2 && random.one_in(image ? 6 : 3)) shape.push_back(random.between(1, 5));
  how.first_axis = static_cast<int>(shape.size());
  const bool nearest = random.one_in(10);
  for (int i = 0; i < how.axes; ++i) {
    const bool last = i == how.axes - 1;
    const int64_t most = (how.axes == 3 ? 14
                          : !last       ? 36
                          : image       ? 150
                                        : 70) /
                         (how.first_axis + 1);
    const int64_t size = random.extent(most);
    shape.push_back(random.extent(last && image && random.one_in(3) ? 8 * most : most));
    how.map[i] = random_map(random, shape.back(), size, edge);
    if (nearest) how.map[i].filter = Filter::nearest;
    check_footprint(how.map[i]);
  }
  if (!random.one_in(6)) shape.push_back(random.pick<int64_t>({1, 2, 3, 3, 3, 4, 5}));
  if (random.one_in(12)) shape.push_back(random.pick<int64_t>({2, 9}));
  check_resampling(random, type, shape, how);
}

void check_extremes(Random& random) {
  constexpr int64_t kSizes[][2] = {{1, 4000}, {20000, 1}, {2500, 40}, {1100, 48}, {3, 1000}};
  const auto [from, to] = kSizes[seed % 5];
  const int long_axis = seed / 5 % 2;
  const DType type = seed / 10 % 3 == 2 ? DType::f32 : DType::u8;
  const Edge edge = random.one_in(3) ? Edge::renormalise : Edge::clamp;
  Resampling how;
  how.dtype = type;
  Shape shape{0, 0, random.pick<int64_t>({1, 3})};
  for (int i = 0; i < 2; ++i) {
    shape[i] = i == long_axis ? from : random.between(1, 9);
    how.map[i] = random_map(random, shape[i], i == long_axis ? to : random.between(1, 3), edge);
  }
  if (seed % 10 == 4) {  // more rows and far fewer columns, which changes the order of the passes
    shape[1] = 40;
    how.map[1] = random_map(random, shape[1], 2, edge);
  }
  check_resampling(random, type, shape, how);
}

// Outputs as a batch has them: large and mostly aligned, so that they are streamed.
void check_batch(Random& random) {
  const Shape shape{random.between(40, 200), random.between(40, 400), 3};
  const Shape out_shape{random.between(90, 99), random.pick<int64_t>({128, 224, 224, 131}), 3};
  const Sample in(DType::u8, shape), bytes(DType::u8, out_shape);
  each(in.tensor, 0, [&](uint8_t* at, int64_t) { *at = static_cast<uint8_t>(random.bits()); });
  Resampling how;
  for (int i = 0; i < 2; ++i) how.map[i] = random_map(random, shape[i], out_shape[i], Edge::clamp);
  resample(in.tensor, bytes.tensor, how, {}, arena);
  require_close_to_reference(in.tensor, bytes.tensor, how);

  const float mean[] = {123.7F, 116.3F, 103.5F}, scale[] = {0.017F, 0.018F, 0.019F};
  const Store store{2, mean, scale, 0.25F, true};
  const DType type = random.pick({DType::f32, DType::f32, DType::f16});
  const std::vector<uint8_t> wanted = stored_bytes(bytes.tensor, type, store);
  add_to_digest(wanted);
  on_every_target(random, [&](Random& own) {
    for (const bool fused : {true, false}) {
      Tensor out = bytes.tensor;
      const int64_t size = size_of(type), skew = own.pick<int64_t>({0, 0, 0, size, 1});
      out.dtype = type;
      out.data = arena.allocate<uint8_t>(skew + out.count() * size) + skew;
      std::fill_n(out.data, out.count() * size, 0);
      out.pack();
      if (!own.one_in(4))
        out.stride = {out_shape[1] * size, size, out_shape[0] * out_shape[1] * size};
      if (own.one_in(2)) out.flip(1);
      fused ? resample(in.tensor, out, how, store, arena) : convert(bytes.tensor, out, store);
      require(canonical_bytes(out) == wanted, "a streamed output differs from the reference");
    }
  });
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(Random&)> checks{
      {"convert", check_convert},   {"widths", check_widths},     {"fill", check_fill},
      {"resample", check_resample}, {"extremes", check_extremes}, {"batch", check_batch}};
  require(count > 1 && checks.contains(arguments[1]), "name one of the checks");
  const uint64_t cases = count > 2 ? std::stoull(arguments[2]) : 300;
  const uint64_t first = count > 3 ? std::stoull(arguments[3]) : 0;
  for (seed = first; seed < first + cases; ++seed) {
    Random random(seed);
    checks.at(arguments[1])(random);
  }
  std::printf("%016llx\n", static_cast<unsigned long long>(digest));
}
