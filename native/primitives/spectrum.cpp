// Plans Fourier transforms of any size, and applies them to a signal's frames.
#include "primitives/spectrum.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <numbers>
#include <vector>

#include "core/call.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kMaxSize = int64_t{1} << 26;

// exp(-2 pi i k / n), as a product from two short tables: far cheaper than a sine for each k.
class Roots {
 public:
  explicit Roots(int64_t n) {
    const auto exact = [n](int64_t k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
      return Root{std::cos(angle), std::sin(angle)};
    };
    for (int64_t k = 0; k < std::min(n, kFine); ++k) fine_.push_back(exact(k));
    for (int64_t k = 0; k < n; k += kFine) coarse_.push_back(exact(k));
  }

  void put(int64_t k, Split<float> table, int64_t at) const {
    const Root a = coarse_[k / kFine], b = fine_[k % kFine];
    table.re[at] = static_cast<float>(a.re * b.re - a.im * b.im);
    table.im[at] = static_cast<float>(a.re * b.im + a.im * b.re);
  }

 private:
  struct Root {
    double re, im;
  };
  static constexpr int64_t kFine = 256;
  std::vector<Root> fine_, coarse_;
};

// In the order of the stages. Their product falls short of `n` if it has a larger prime factor.
std::vector<int> radices_of(int64_t& n) {
  std::vector<int> radices;
  for (const int radix : {4, 2, 3, 5, 7}) {
    for (; n % radix == 0; n /= radix) radices.insert(radices.begin(), radix);
  }
  return radices;
}

// The least of the form 2^a, 3 * 2^a, 5 * 2^a or 7 * 2^a that is `n` or more.
int64_t quick_length_from(int64_t n) {
  int64_t unit = 1;
  while (8 * unit < n) unit *= 2;
  return (n + unit - 1) / unit * unit;
}

class Planner {
 public:
  explicit Planner(int64_t nfft) {
    plan_.nfft = nfft;
    plan_.size = nfft % 2 == 0 ? nfft / 2 : nfft;
    if (nfft % 2 == 0) {
      const Roots roots(nfft);
      plan_.untangle = table(plan_.size / 2 + 1);
      for (int64_t k = 0; k <= plan_.size / 2; ++k) roots.put(k, plan_.untangle, k);
    }
    int64_t rest = plan_.size;
    radices_of(rest);
    plan_stages(rest == 1 ? plan_.size : quick_length_from(2 * plan_.size - 1));
    if (rest != 1) plan_chirp();
  }

  const FftPlan& plan() const { return plan_; }

 private:
  Split<float> table(int64_t count) {
    float* start = tables_.emplace_back(2 * count).data();
    return {start, start + count};
  }

  void plan_stages(int64_t length) {
    const Roots roots(length);
    place_.resize(length);
    int64_t span = length, blocks = 1, rest = length;
    for (const int radix : radices_of(rest)) {
      span /= radix;
      const FftStage stage{radix, span, table((radix - 1) * span), table(radix)};
      for (int j = 0; j < radix; ++j) roots.put(j * blocks * span, stage.roots, j);
      for (int j = 1; j < radix; ++j) {
        for (int64_t i = 0; i < span; ++i) {
          roots.put(i * j * blocks, stage.twiddles, (j - 1) * span + i);
        }
        for (int64_t k = 0; k < blocks; ++k) place_[j * blocks + k] = place_[k] + j * span;
      }
      stages_.push_back(stage);
      blocks *= radix;
    }
    plan_.length = length;
    plan_.stages = stages_;
    plan_.place = place_.data();
  }

  void plan_chirp() {
    const int64_t size = plan_.size, length = plan_.length;
    const Roots roots(2 * size);
    const Split<float> chirp = plan_.chirp = table(size), response = plan_.response = table(length);
    // The inverse transform's factor goes in here.
    const float scale = 1 / static_cast<float>(length);
    for (int64_t k = 0; k < size; ++k) {
      roots.put(k * k % (2 * size), chirp, k);
      const int64_t mirrored = k == 0 ? 0 : length - k;
      response.re[k] = response.re[mirrored] = chirp.re[k] * scale;
      response.im[k] = response.im[mirrored] = -chirp.im[k] * scale;
    }
    HR_DISPATCH(run_fft_stages)(plan_, response);
  }

  FftPlan plan_;
  std::vector<std::vector<float>> tables_;
  std::vector<FftStage> stages_;
  std::vector<int32_t> place_;
};

// In: the signal, and perhaps a window. Numbers: nfft, the power, whether the output is time-major,
// then the frames' first index, step and length, and whether the signal is reflected.
Status spectrum(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "spectrum's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t nfft = call.whole(0), bins = nfft / 2 + 1;
  require(in.dtype == DType::f32 && out.dtype == DType::f32, "spectrum's types");
  require(nfft >= 1 && nfft <= kMaxSize && out.count() % bins == 0, "spectrum's size");
  const Tensor* window = call.in.size() > 1 ? &call.in[1] : nullptr;
  const Frames frames{.signal = in.as<const float>(),
                      .signal_length = in.count(),
                      .count = out.count() / bins,
                      .first = call.whole(3),
                      .step = call.whole(4),
                      .length = call.whole(5),
                      .window = window != nullptr ? window->as<const float>() : nullptr,
                      .reflect = call.whole(6) != 0 && in.count() > 0};
  require(frames.length >= 0 && frames.length <= nfft && std::abs(frames.first) <= nfft &&
              frames.step >= 0 && frames.step <= (int64_t{1} << 61) / frames.count,
          "spectrum's frames");
  require(window == nullptr || (window->dtype == DType::f32 && window->count() == frames.length),
          "spectrum's window");
  const auto run = HR_DISPATCH(spectra);
  run(frames, plan_fft(nfft), call.whole(1) == 2, call.whole(2) != 0, out.as<float>(), call.arena);
  return {};
}
HR_KERNEL(spectrum);

}  // namespace

const FftPlan& plan_fft(int64_t nfft) {
  // A pipeline has a few sizes, or a new one for every sample. Only the newest plan may be large.
  constexpr size_t kKept = 8;
  constexpr int64_t kLarge = 1 << 16;
  thread_local std::deque<std::unique_ptr<Planner>> recent;
  for (const auto& planner : recent) {
    if (planner->plan().nfft == nfft) return planner->plan();
  }
  if (!recent.empty() && recent.back()->plan().nfft > kLarge) recent.pop_back();
  if (recent.size() == kKept) recent.pop_front();
  return recent.emplace_back(std::make_unique<Planner>(nfft))->plan();
}

}  // namespace headrace::primitives
