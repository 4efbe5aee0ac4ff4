// Times the kernels on each target, in microseconds of thread CPU time, best of several rounds.
//
// Usage: kernels_speed [TEXT [TARGET]], for the cases whose name contains TEXT.
#include <time.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "core/target.h"
#include "kernels/kernels.h"

namespace {

using namespace headrace;
using namespace headrace::kernels;
using enum DType;

constexpr float kMean[] = {123.7F, 116.3F, 103.5F};
constexpr float kScale[] = {1 / 58.4F, 1 / 57.1F, 1 / 57.4F};
constexpr Store kNormalise{2, kMean, kScale};
constexpr Store kNormaliseCold{2, kMean, kScale, 0, true};
constexpr int64_t kBatchBytes = 256 << 20;  // of outputs that take turns, so that none is in cache

Arena arena;
std::string wanted_case;
std::string wanted_target;

enum class Layout { hwc, chw, hwc_padded, rotated_chw, rotated_hwc, decoded };

struct Image {
  int64_t height;
  int64_t width;
  Layout layout = Layout::hwc;
  DType dtype = u8;
  bool flipped = false;
  int64_t channels = 3;

  int64_t bytes() const {
    return height * width * (layout == Layout::hwc_padded ? 4 : channels) * size_of(dtype);
  }

  Tensor at(uint8_t* data) const {
    Tensor tensor{data, dtype, 3, {height, width, channels}};
    if (layout == Layout::hwc) tensor.stride = {width * channels, channels, 1};
    if (layout == Layout::chw) tensor.stride = {width, 1, height * width};
    if (layout == Layout::hwc_padded) tensor.stride = {width * 4, 4, 1};
    if (layout == Layout::rotated_chw) tensor.stride = {1, height, height * width};
    if (layout == Layout::rotated_hwc) tensor.stride = {channels, height * channels, 1};
    for (int64_t& stride : tensor.stride) stride *= size_of(dtype);
    if (flipped) tensor.flip(1);
    return tensor;
  }
};

double now() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

using Kernel = std::function<void(const Tensor&, const Tensor&)>;

void measure(const std::string& name, Image in, Image out, bool batch, const Kernel& kernel) {
  if (name.find(wanted_case) == std::string::npos) return;
  const int64_t slots = batch ? kBatchBytes / out.bytes() : 1;
  Arena buffers;
  uint8_t* source = buffers.allocate<uint8_t>(in.bytes());
  uint8_t* outputs = buffers.allocate<uint8_t>(slots * out.bytes());
  // As floats these bytes are ordinary numbers too.
  for (int64_t i = 0; i < in.bytes(); ++i) source[i] = static_cast<uint8_t>(0x30 + i * 7 % 23);
  std::fill_n(outputs, slots * out.bytes(), 1);

  std::printf("%-52s", name.c_str());
  for (const Target target : available_targets()) {
    if (!wanted_target.empty() && wanted_target != name_of(target)) continue;
    select_target(target);
    double best = 1e30;
    int64_t slot = 0, calls = 1;
    const double deadline = now() + (wanted_target.empty() ? 6e4 : 1e6);
    for (int round = 0; round < 5 || now() < deadline; ++round) {
      const double start = now();
      for (int64_t call = 0; call < calls; ++call, slot = (slot + 1) % slots) {
        kernel(in.at(source), out.at(outputs + slot * out.bytes()));
        arena.reset();
      }
      best = std::min(best, (now() - start) / static_cast<double>(calls));
      calls = static_cast<int64_t>(2000 / best) + 1;
    }
    std::printf(" %s %9.2f", name_of(target).data(), best);
  }
  std::printf("\n");
}

// A decoder that takes no time: its ring holds the first rows of an image, over and over.
class Ring final : public RowSource {
 public:
  explicit Ring(const Tensor& image) : data_(image.data) {
    height = static_cast<int>(image.shape[0]);
    width = static_cast<int>(image.shape[1]);
    channels = 3;
  }

  Rows start(int keep) override {
    const uint32_t count = std::bit_ceil(static_cast<uint32_t>(keep) + 8);
    const ptrdiff_t pitch = (width + 63) / 64 * 64;
    return {{data_, data_ + pitch, data_ + 2 * pitch}, 3 * pitch, count - 1};
  }

  Status advance(int /*end*/) override { return {}; }

 private:
  const uint8_t* data_;
};

void resize(const std::string& name, Image in, Image out, const Store& store = {},
            Filter filter = Filter::linear, Edge edge = Edge::clamp) {
  Resampling how;
  how.dtype = in.dtype;
  how.map[0] = {0, static_cast<double>(in.height), out.height, filter, true, edge, in.height};
  how.map[1] = {0, static_cast<double>(in.width), out.width, filter, true, edge, in.width};
  measure("resample " + name, in, out, store.cold, [&](const Tensor& from, const Tensor& to) {
    if (in.layout != Layout::decoded) return resample(from, to, how, store, arena);
    Ring ring(from);
    if (!resample(ring, to, how, store, arena).ok()) std::abort();
  });
}

void cast(const std::string& name, Image in, Image out, const Store& store = {}) {
  measure("convert " + name, in, out, store.cold,
          [&](const Tensor& from, const Tensor& to) { convert(from, to, store); });
}

}  // namespace

int main(int count, char** arguments) {
  using enum Layout;
  if (count > 1) wanted_case = arguments[1];
  if (count > 2) wanted_target = arguments[2];

  const Image window{280, 330, decoded}, tail{224, 224, chw, f32};
  resize("280x330 to f32 CHW, in a batch", window, tail, kNormaliseCold);
  resize("280x330 to f32 CHW, in cache", window, tail, kNormalise);
  resize("280x330 to f32 CHW, flipped", window, {224, 224, chw, f32, true}, kNormaliseCold);
  resize("280x330 to f16 CHW", window, {224, 224, chw, f16}, kNormaliseCold);
  resize("280x330 to f32 HWC", window, {224, 224, hwc, f32}, kNormaliseCold);
  resize("280x330 to f16 HWC, padded", window, {224, 224, hwc_padded, f16}, kNormaliseCold);
  resize("280x330 to f32 CHW 299x299", window, {299, 299, chw, f32}, kNormaliseCold);
  resize("280x330 to u8 CHW", window, {224, 224, chw});
  resize("280x330 HWC to u8 HWC", {280, 330}, {224, 224});
  resize("280x330 cubic", window, tail, kNormaliseCold, Filter::cubic);
  resize("280x330 Pillow's bicubic", window, tail, kNormaliseCold, Filter::cubic,
         Edge::renormalise);
  resize("280x330 Lanczos", window, tail, kNormaliseCold, Filter::lanczos3);
  resize("280x330 nearest", window, tail, kNormaliseCold, Filter::nearest);
  resize("375x400 to f32 CHW", {375, 400, decoded}, tail, kNormaliseCold);
  resize("150x170 to f32 CHW", {150, 170, decoded}, tail, kNormaliseCold);
  resize("500x600 to f32 CHW", {500, 600, decoded}, tail, kNormaliseCold);
  resize("1000x1200 to f32 CHW", {1000, 1200, decoded}, tail, kNormaliseCold);
  resize("2500x2500 to f32 CHW", {2500, 2500, decoded}, tail, kNormaliseCold);
  resize("2500x2500 CHW to f32 CHW", {2500, 2500, chw}, tail, kNormaliseCold);
  resize("2500x2500 HWC to f32 CHW", {2500, 2500}, tail, kNormaliseCold);
  resize("24x24 HWC to 32x32", {24, 24}, {32, 32});
  resize("f32 280x330 HWC", {280, 330, hwc, f32}, {224, 224, hwc, f32});
  resize("f32 280x330 HWC, nearest", {280, 330, hwc, f32}, {224, 224, hwc, f32}, {},
         Filter::nearest);
  resize("f32 224x224 HWC to 800x800", {224, 224, hwc, f32}, {800, 800, hwc, f32});
  resize("i16 1000x1200, one channel", {1000, 1200, hwc, i16, false, 1},
         {224, 224, hwc, i16, false, 1});

  cast("32x32 copy", {32, 32}, {32, 32});
  cast("32x32 HWC to f32 CHW", {32, 32}, {32, 32, chw, f32}, kNormalise);
  cast("32x32 HWC to f32 CHW, flipped", {32, 32}, {32, 32, chw, f32, true}, kNormalise);
  cast("28x28 HWC to f32 CHW, flipped", {28, 28}, {28, 28, chw, f32, true}, kNormalise);
  cast("375x500 CHW to HWC", {375, 500, chw}, {375, 500});
  cast("375x500 HWC, flipped", {375, 500}, {375, 500, hwc, u8, true});
  cast("224x224 HWC to f32 CHW, flipped", {224, 224, hwc, u8, true}, tail, kNormaliseCold);
  cast("224x224 HWC to f16 HWC", {224, 224}, {224, 224, hwc, f16}, kNormaliseCold);
  cast("224x224 f32 HWC to f32 CHW", {224, 224, hwc, f32}, tail, kNormalise);
  cast("224x224 f32 HWC, flipped", {224, 224, hwc, f32, true}, {224, 224, hwc, f32});
  cast("224x224 u8 to f32", {224, 224}, {224, 224, hwc, f32});
  cast("224x224 f32 to u8", {224, 224, hwc, f32}, {224, 224});
  cast("224x224 f32 to i16", {224, 224, hwc, f32}, {224, 224, hwc, i16});
  cast("224x224 i32 to i64", {224, 224, hwc, i32}, {224, 224, hwc, i64});
  cast("4000x3000 CHW to HWC", {4000, 3000, chw}, {4000, 3000});
  cast("4000x3000 rotated CHW to HWC", {4000, 3000, rotated_chw, u8, true}, {4000, 3000});
  cast("4000x3000 rotated CHW to CHW", {4000, 3000, rotated_chw, u8, true}, {4000, 3000, chw});
  cast("4000x3000 rotated HWC to HWC", {4000, 3000, rotated_hwc, u8, true}, {4000, 3000});

  AxisMap map{10.5, 340.5, 224, Filter::linear, true, Edge::clamp, 500};
  measure("footprint, a thousand", {1, 1}, {1, 1}, false, [&](const Tensor&, const Tensor& to) {
    for (int i = 0; i < 1000; ++i) *to.data = static_cast<uint8_t>(footprint(map, i % 224).end);
  });
}
