// Kernels that work on sound over time.
#include "primitives/waveform.h"

#include <algorithm>
#include <cmath>

#include "core/call.h"

namespace headrace::primitives {
namespace {

// In: float32 or float64 samples. Numbers: the factor, and the index of the sample that stands
// before the first, or -1 for a zero.
Status emphasis(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "emphasis's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t count = in.count(), border = std::min(call.whole(1), count - 1);
  require(in.dtype == out.dtype && count == out.count(), "emphasis's output");
  if (in.dtype == DType::f32) {
    const auto* x = in.as<const float>();
    const auto factor = static_cast<float>(call.number(0));
    out.as<float>()[0] = border < 0 ? x[0] : x[0] - factor * x[border];
    HR_DISPATCH(subtract_previous)(x, count, factor, out.as<float>());
    return {};
  }
  require(in.dtype == DType::f64, "emphasis's type");
  const auto* x = in.as<const double>();
  const double factor = call.number(0);
  out.as<double>()[0] = border < 0 ? x[0] : x[0] - factor * x[border];
  for (int64_t i = 1; i < count; ++i) out.as<double>()[i] = x[i] - factor * x[i - 1];
  return {};
}
HR_KERNEL(emphasis);

// In: [time][channels], and a Polyphase table. Numbers: the input samples for each output sample,
// and how many taps come before an output's position.
Status change_rate(const Call& call) {
  require(call.in.size() == 2 && call.out.size() == 1, "change_rate's operands");
  const Tensor &in = call.in[0], &table = call.in[1], &out = call.out[0];
  require(in.dtype == DType::f32 && table.dtype == DType::f32 && out.dtype == DType::f32,
          "change_rate's types");
  require(table.rank == 3 && table.count() > 0 && table.shape[1] == 2 &&
              table.shape[2] % kTapGroup == 0,
          "change_rate's table");
  require(in.rank > 0 && out.rank > 0, "change_rate's ranks");
  const int64_t length = in.shape[0], count = out.shape[0], channels = out.count() / count;
  const int64_t taps = table.shape[2], before = call.whole(1);
  const double step = call.number(0);
  require(in.count() == length * channels && length < INT32_MAX && before >= 0 && before < taps &&
              step >= 0 && step * static_cast<double>(count - 1) < static_cast<double>(length + 1),
          "change_rate's positions");

  // Aligned, which halves the loads that straddle cache lines.
  auto* weights = call.arena.allocate<float>(table.count());
  std::copy_n(table.as<const float>(), table.count(), weights);
  auto* padded = call.arena.allocate<float>(length + taps);
  std::fill_n(padded, before, 0.0F);
  std::fill_n(padded + before + length, taps - before, 0.0F);
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t i = 0; i < length; ++i) {
      padded[before + i] = in.as<const float>()[i * channels + channel];
    }
    const auto run = HR_DISPATCH(interpolate);
    run({weights, table.shape[0], taps}, padded, step, count, out.as<float>() + channel, channels);
  }
  return {};
}
HR_KERNEL(change_rate);

// The energy of the window that ends at each sample. It is known at the edges of blocks, and is
// followed through a block only if what enters there could lift it high enough.
class SlidingEnergy {
 public:
  SlidingEnergy(std::span<const float> signal, int64_t window, Arena& arena)
      : signal_(signal),
        window_(window),
        blocks_((std::ssize(signal) + kEnergyBlock - 1) / kEnergyBlock),
        entering_(energies(0, arena)),
        before_(arena.allocate<double>(blocks_)) {
    const int64_t lag = window / kEnergyBlock, rest = window % kEnergyBlock;
    const double* leaving = rest == 0 ? entering_ : energies(rest, arena);
    double energy = 0;
    for (int64_t block = 0; block < blocks_; ++block) {
      before_[block] = energy;
      energy += entering_[block] - (block < lag ? 0 : leaving[block - lag]);
    }
  }

  double highest() const {
    // A first guess, from the block with the most promise, rules out most others.
    int64_t best = 0;
    for (int64_t block = 0; block < blocks_; ++block) {
      if (before_[block] > before_[best]) best = block;
    }
    double highest = 0;
    const auto raise = [&](int64_t, double energy) { highest = std::max(highest, energy); };
    follow(best, highest, raise);
    for (int64_t block = 0; block < blocks_; ++block) follow(block, highest, raise);
    return highest;
  }

  // The first and the last sample whose window reaches `level`. If none does, last < first.
  std::pair<int64_t, int64_t> reaching(double level) const {
    int64_t first = std::ssize(signal_), last = -1;
    const auto note = [&](int64_t at, double energy) {
      if (energy < level) return;
      first = std::min(first, at);
      last = std::max(last, at);
    };
    for (int64_t block = 0; block < blocks_ && last < 0; ++block) follow(block, level, note);
    for (int64_t block = blocks_ - 1; last >= 0 && block * kEnergyBlock > last; --block) {
      follow(block, level, note);
    }
    return {first, last};
  }

 private:
  double square(int64_t at) const {
    return at < 0 || at >= std::ssize(signal_) ? 0 : double{signal_[at]} * signal_[at];
  }

  // Of each block of the signal, once it is delayed by less than a block.
  const double* energies(int64_t delay, Arena& arena) const {
    auto* sums = arena.allocate<double>(blocks_);
    for (const int64_t edge : {int64_t{0}, blocks_ - 1}) {
      sums[edge] = 0;
      for (int i = 0; i < kEnergyBlock; ++i) sums[edge] += square(edge * kEnergyBlock + i - delay);
    }
    if (blocks_ > 2) {
      HR_DISPATCH(block_energies)(&signal_[kEnergyBlock - delay], blocks_ - 2, sums + 1);
    }
    return sums;
  }

  template <class Visit>
  void follow(int64_t block, double level, Visit visit) const {
    double energy = before_[block];
    // The margin is for sums that were rounded in another order.
    if (std::max(energy + entering_[block], 0.0) * (1 + 1e-9) < level) return;
    const int64_t end = std::min((block + 1) * kEnergyBlock, std::ssize(signal_));
    for (int64_t at = block * kEnergyBlock; at < end; ++at) {
      energy += square(at) - square(at - window_);
      visit(at, std::max(energy, 0.0));
    }
  }

  std::span<const float> signal_;
  int64_t window_, blocks_;
  const double* entering_;
  double* before_;
};

// In: the signal. Numbers: the window's length, the threshold as a ratio of powers, and the power
// that it is relative to, or 0 for the highest. Out: the start and the length.
Status loud_region(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 2, "loud_region's operands");
  const Tensor& in = call.in[0];
  require(in.dtype == DType::f32 && in.count() <= INT32_MAX && call.whole(0) > 0,
          "loud_region's input");
  for (const Tensor& out : call.out) {
    require(out.dtype == DType::i32 && out.count() == 1, "loud_region's outputs");
    *out.as<int32_t>() = 0;
  }
  if (in.count() == 0) return {};
  const int64_t window = std::min(call.whole(0), in.count());
  const SlidingEnergy energy(std::span(in.as<const float>(), in.count()), window, call.arena);
  const double reference = call.number(2) * static_cast<double>(window);
  const auto [first, last] =
      energy.reaching(call.number(1) * (reference > 0 ? reference : energy.highest()));
  if (last < first) return {};
  const int64_t start = std::max<int64_t>(first - window + 1, 0);
  *call.out[0].as<int32_t>() = static_cast<int32_t>(start);
  *call.out[1].as<int32_t>() = static_cast<int32_t>(last + 1 - start);
  return {};
}
HR_KERNEL(loud_region);

}  // namespace
}  // namespace headrace::primitives
