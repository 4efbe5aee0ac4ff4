// What the JPEG decoder's checks and its fuzzer share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "core/target.h"
#include "jpeg/jpeg.h"

namespace headrace::testing {

using jpeg::Colour;
using Buffer = std::vector<uint8_t>;  // of an exact size, so that a sanitizer sees any overrun

inline std::string context;
inline std::mt19937 generator(1);
inline Arena arena;

inline void expect(bool condition, const std::string& what) {
  if (condition) return;
  std::fprintf(stderr, "%s, on %s: %s\n", context.c_str(), name_of(active_target()).data(),
               what.c_str());
  std::abort();
}

inline int below(size_t end) { return static_cast<int>(generator() % end); }

struct Decoded {
  Status status;
  Buffer pixels;  // interleaved
  Buffer index;
};

// Reads `keep` rows at a time, as late as the ring allows.
inline Decoded decode(const Buffer& file, const jpeg::Request& request, int keep) {
  arena.reset();
  jpeg::Opened opened;
  jpeg::Timing timing;
  Decoded decoded{jpeg::open(file, request, arena, opened, keep % 2 ? &timing : nullptr), {}, {}};
  if (!decoded.status.ok()) return decoded;
  decoded.index.assign(opened.index.begin(), opened.index.end());
  RowSource& source = *opened.rows;
  const int channels = source.channels, width = source.width;
  expect(source.height == request.height && width == request.width &&
             channels == (request.colour == Colour::grey ? 1 : 3),
         "the shape is wrong");
  decoded.pixels.resize(static_cast<size_t>(source.height) * width * channels);
  const Rows rows = source.start(keep);
  for (int y = 0; y < source.height; ++y) {
    decoded.status = source.advance(std::min(y + keep, source.height));
    if (!decoded.status.ok()) break;
    for (int c = 0; c < channels; ++c) {
      const uint8_t* const row = rows.row(c, y);
      uint8_t* const out = &decoded.pixels[static_cast<size_t>(y) * width * channels + c];
      for (int x = 0; x < width; ++x) out[x * channels] = row[x];
      static_cast<void>(*static_cast<const volatile uint8_t*>(row + width + Rows::kRowSlack - 1));
    }
  }
  return decoded;
}

inline jpeg::Request whole(const jpeg::Info& info) {
  return {0, 0, info.height, info.width, Colour::rgb, {}};
}

inline jpeg::Request random_window(const jpeg::Info& info) {
  const auto span = [](int size, int& start, int& extent) {
    // Edges of the image and of MCUs are where the filters change.
    start = below(4) == 0 ? 0 : below(size) & (below(3) == 0 ? ~15 : ~0);
    const int room = size - start;
    extent = below(4) == 0   ? room
             : below(3) == 0 ? std::min(room, 16 * (1 + below(3)))
                             : 1 + below(room);
  };
  jpeg::Request request;
  span(info.height, request.top, request.height);
  span(info.width, request.left, request.width);
  request.colour = static_cast<Colour>(below(4));
  return request;
}

inline void select_any_target() {
  const std::vector<Target> targets = available_targets();
  select_target(targets[below(targets.size())]);
}

inline Buffer mutated(Buffer bytes, size_t header_size) {
  for (int changes = 1 + below(3); changes > 0 && !bytes.empty(); --changes) {
    const auto at =
        bytes.begin() + below(below(2) ? bytes.size() : std::min(header_size, bytes.size()));
    const auto end = at + std::min<ptrdiff_t>(1 + below(40), bytes.end() - at);
    switch (below(8)) {
      case 0:
        bytes.erase(at, end);
        break;
      case 1:
        std::fill(at, end, below(2) ? 0 : 0xFF);
        break;
      case 2:
        std::generate(at, end, [] { return below(256); });
        break;
      case 3:
        *at = static_cast<uint8_t>(below(256));
        break;
      default:
        *at ^= static_cast<uint8_t>(1 << below(8));
    }
  }
  return Buffer(bytes.begin(), bytes.end());
}

}  // namespace headrace::testing
