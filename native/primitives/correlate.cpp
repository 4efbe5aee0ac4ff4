// Filters with any kernel, one output row at a time.
#include "primitives/correlate.h"

#include <cmath>
#include <vector>

#include "kernels/loops.h"

namespace headrace::primitives {
namespace {

// An element of the kernel that is not zero.
struct Tap {
  int64_t z, y, x;
  float weight;
};

std::vector<Tap> taps_of(const float* kernel, const std::array<int64_t, 3>& size) {
  std::vector<Tap> taps;
  for (int64_t z = 0; z < size[0]; ++z) {
    for (int64_t y = 0; y < size[1]; ++y) {
      for (int64_t x = 0; x < size[2]; ++x, ++kernel) {
        if (*kernel != 0) taps.push_back({z, y, x, *kernel});
      }
    }
  }
  if (taps.empty()) taps.push_back({});
  return taps;
}

// Keeps the input rows under the kernel as lines of T with their borders, in a ring for each of its
// slices. For each output row, calls `write` with where each tap's values start.
template <class T, class Widen, class Write>
void slide(const Correlation& work, const std::vector<Tap>& taps, Arena& arena, Widen widen,
           Write write) {
  const Volumes& in = work.in;
  const auto [depth, height, width] = work.size;
  const int64_t before = work.anchor[2] * in.channels,
                padded = in.row() + (width - 1) * in.channels;
  const Lines<T> ring(depth * height, before, padded - before, arena);
  const Margins margins(in.extent[2], in.channels, work.anchor[2], width - 1 - work.anchor[2],
                        work.border, arena);
  const auto fill = static_cast<T>(work.fill);
  const auto fetch = [&](int64_t z, int64_t y, T* line) {
    z = index_inside(z - work.anchor[0], in.extent[0], work.border);
    y = index_inside(y - work.anchor[1], in.extent[1], work.border);
    if (z < 0 || y < 0) {
      std::fill_n(line - before, padded, fill);
      return;
    }
    widen(work.from + (z * in.slice() + y * in.row()) * size_of(work.in_type), line, in.row());
    margins.fill(line, fill);
  };

  auto* const rows = arena.allocate<const T*>(taps.size());
  uint8_t* to = work.to;
  for (int64_t z = 0; z < work.out.extent[0]; ++z) {
    int64_t oldest = 0;
    for (int64_t y = 1 - height; y < work.out.extent[1]; ++y) {
      for (int64_t k = 0; k < depth; ++k) fetch(z + k, y + height - 1, ring[k * height + oldest]);
      oldest = oldest + 1 == height ? 0 : oldest + 1;
      if (y < 0) continue;
      for (size_t i = 0; i < taps.size(); ++i) {
        const int64_t place = oldest + taps[i].y - (oldest + taps[i].y < height ? 0 : height);
        rows[i] = ring[taps[i].z * height + place] + taps[i].x * in.channels - before;
      }
      write(rows, to);
      to += work.out.row() * size_of(work.out_type);
    }
  }
}

void correlate_bytes(const Correlation& work, std::vector<Tap> taps, int bits, Arena& arena) {
  for (Tap& tap : taps) tap.weight = std::round(std::ldexp(tap.weight, bits));
  std::ranges::sort(taps, {}, &Tap::weight);
  std::vector<int32_t> sizes;
  std::vector<int16_t> weights;
  for (const Tap& tap : taps) {
    const auto weight = static_cast<int16_t>(tap.weight);
    if (weights.empty() || weights.back() != weight || sizes.back() == TapGroups::kLargest) {
      weights.push_back(weight);
      sizes.push_back(0);
    }
    ++sizes.back();
  }
  if (sizes.size() % 2 == 1) {
    taps.push_back({});
    weights.push_back(0);
    sizes.push_back(1);
  }
  slide<int16_t>(
      work, taps, arena,
      [](const uint8_t* from, int16_t* to, int64_t count) {
        HR_DISPATCH(bytes_to_words)(from, to, count, 0);
      },
      [&](const int16_t* const* rows, uint8_t* to) {
        const TapGroups groups{rows, sizes.data(), weights.data(), std::ssize(sizes) / 2, bits};
        HR_DISPATCH(sum_groups)(groups, to, work.out.row());
      });
}

void correlate_floats(const Correlation& work, const std::vector<Tap>& taps, Arena& arena) {
  const kernels::Casts<float>& casts = HR_DISPATCH(kCastLoops).floats;
  const int64_t row = work.out.row();
  auto* const weights = arena.allocate<float>(taps.size());
  std::ranges::transform(taps, weights, &Tap::weight);
  auto* const line = arena.allocate<float>(row);
  const bool narrows = work.out_type != DType::f32;
  slide<float>(
      work, taps, arena,
      [&](const uint8_t* from, float* to, int64_t count) {
        casts.widen(work.in_type, from, to, count);
      },
      [&](const float* const* rows, uint8_t* to) {
        float* const sum = narrows ? line : reinterpret_cast<float*>(to);
        HR_DISPATCH(sum_floats)(rows, weights, std::ssize(taps), sum, row);
        if (narrows) from_floats(sum, work.out_type, row, to);
      });
}

// The start of a frame's `size` elements, in an operand that may have one set for all frames.
const uint8_t* entry(const Tensor& operand, int64_t size, int64_t frame) {
  if (operand.count() == size) return operand.data;
  require((frame + 1) * size <= operand.count(), "an operand's frames");
  return operand.data + frame * size * size_of(operand.dtype);
}

// In: the data, the kernel, the border's value, and any anchors per frame. Numbers: the first axis,
// the count of axes, the Border, the frames' axis, and the anchor as FrameNumbers.
Status correlate(const Call& call) {
  require(call.in.size() >= 3 && call.out.size() == 1, "correlate's operands");
  const Tensor &in = call.in[0], &kernel = call.in[1], &fill = call.in[2], &out = call.out[0];
  const int64_t first = call.whole(0), axes = call.whole(1), border = call.whole(2);
  const Volumes from(in, first, axes), to(out, first, axes),
      window(kernel, kernel.rank - axes, axes);
  const FrameNumbers anchors(call, 4, 3);
  require(kernel.dtype == DType::f32 && window.size() > 0 && fill.dtype == in.dtype &&
              anchors.size() == axes && border >= 0 && border <= static_cast<int>(Border::constant),
          "correlate's kernel");
  require(from.count == to.count && from.channels == to.channels &&
              std::ranges::equal(to.extent, from.extent, std::less_equal()),
          "correlate's shape");

  for (int64_t index = 0; index < from.count; ++index) {
    Correlation work{from,
                     to,
                     in.data + index * from.size() * size_of(in.dtype),
                     out.data + index * to.size() * size_of(out.dtype),
                     in.dtype,
                     out.dtype,
                     static_cast<Border>(border)};
    work.size = window.extent;
    for (int64_t axis = 3 - axes; axis < 3; ++axis) {
      const double anchor = anchors.of(first, index)[axis - (3 - axes)];
      require(anchor >= 0 && anchor < static_cast<double>(work.size[axis]), "correlate's anchor");
      work.anchor[axis] = static_cast<int64_t>(anchor);
    }
    const int64_t frame = frame_of(in, call.whole(3), first, index);
    HR_DISPATCH(kCastLoops).floats.widen(fill.dtype, entry(fill, 1, frame), &work.fill, 1);
    const auto* const weights = reinterpret_cast<const float*>(entry(kernel, window.size(), frame));
    const std::vector<Tap> taps = taps_of(weights, work.size);

    const Arena::Scope scope(call.arena);
    if (correlate_by_fft(work, weights, std::ssize(taps), call.arena)) continue;
    const bool bytes = in.dtype == DType::u8 && out.dtype == DType::u8;
    if (const int bits = bytes ? hr::fraction_bits(weights, window.size()) : -1; bits >= 0) {
      correlate_bytes(work, taps, bits, call.arena);
    } else {
      correlate_floats(work, taps, call.arena);
    }
  }
  return {};
}
HR_KERNEL(correlate);

}  // namespace
}  // namespace headrace::primitives
