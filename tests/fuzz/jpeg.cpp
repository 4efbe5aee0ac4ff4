// Any bytes as a JPEG, with no index, with its own and with a damaged one. Wherever libjpeg-turbo
// accepts the file too, the pixels must be the same.
#include <csetjmp>
#include <cstdio>
#include <random>

#include "../native/jpeg_decoding.h"
#include "core/target.h"
// It needs FILE.
#include <jpeglib.h>

namespace {

using namespace headrace;
using namespace headrace::testing;

constexpr int64_t kMostPixels = 1 << 18;

struct Failure : jpeg_error_mgr {
  std::jmp_buf back;
};

bool by_library(const Buffer& file, J_COLOR_SPACE space, Buffer& pixels) {
  jpeg_decompress_struct state;
  Failure failure;
  state.err = jpeg_std_error(&failure);
  failure.error_exit = [](j_common_ptr from) {
    std::longjmp(static_cast<Failure*>(from->err)->back, 1);
  };
  failure.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&state);
  if (setjmp(failure.back)) {
    jpeg_destroy_decompress(&state);
    return false;
  }
  jpeg_mem_src(&state, file.data(), file.size());
  jpeg_read_header(&state, TRUE);
  state.out_color_space = space;
  jpeg_start_decompress(&state);
  const size_t stride = static_cast<size_t>(state.output_width) * state.output_components;
  pixels.resize(stride * state.output_height);
  while (state.output_scanline < state.output_height) {
    JSAMPROW row = &pixels[stride * state.output_scanline];
    jpeg_read_scanlines(&state, &row, 1);
  }
  jpeg_destroy_decompress(&state);
  return true;
}

Buffer window_of(const Buffer& pixels, int width, const jpeg::Request& window) {
  Buffer part;
  for (int y = window.top; y < window.top + window.height; ++y) {
    const auto row = pixels.begin() + 3 * (static_cast<ptrdiff_t>(y) * width + window.left);
    part.insert(part.end(), row, row + 3 * window.width);
  }
  return part;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Buffer file(data, data + size);
  // The input decides every choice, so that a finding repeats.
  generator.seed(std::hash<std::string_view>()({reinterpret_cast<const char*>(data), size}));
  select_any_target();
  static_cast<void>(jpeg::check_complete(file));
  jpeg::Info info;
  if (!jpeg::probe(file, info).ok() || !info.native) return 0;
  if (static_cast<int64_t>(info.height) * info.width > kMostPixels) return 0;

  const Decoded all = decode(file, whole(info), 1 + below(20));
  expect(all.status.fault != Fault::internal, all.status.detail);
  select_any_target();
  jpeg::Request window = random_window(info);
  window.colour = jpeg::Colour::rgb;
  window.index = below(2) ? Bytes(all.index) : Bytes();
  const Decoded part = decode(file, window, 1 + below(20));
  if (!all.status.ok()) return 0;
  expect(part.status.ok() && part.pixels == window_of(all.pixels, info.width, window),
         "a window differs from the whole");
  if (Buffer theirs; by_library(file, JCS_RGB, theirs)) {
    expect(theirs == all.pixels, "the pixels are not libjpeg-turbo's");
  }

  if (all.index.empty()) return 0;
  const Buffer wrong = mutated(all.index, 20);
  window = random_window(info);
  window.index = wrong;
  const Fault fault = decode(file, window, 1 + below(20)).status.fault;
  expect(fault == Fault::none || fault == Fault::damaged, "a wrong index gives an odd fault");
  return 0;
}
