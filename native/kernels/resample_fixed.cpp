// Resampling of 8-bit images, a few rows at a time, so that nothing leaves the cache on the way.
#include <algorithm>
#include <bit>

#include "kernels/resample.h"

namespace headrace::kernels {
namespace {

using fixed::kLines;
using fixed::kSlack;

constexpr ptrdiff_t aligned(ptrdiff_t count) { return (count + 31) / 32 * 32; }

// The taps of one output row that have weight.
struct RowTaps {
  // Rows lie `pitch` apart, in a ring of `mask` + 1.
  RowTaps(const Taps<int32_t>& taps, int64_t output, int height, ptrdiff_t pitch, uint32_t mask) {
    const int start = static_cast<int>(taps.start[output]), length = static_cast<int>(taps.length);
    const int32_t* pair = taps.weight + output;
    int kept = 0;
    const auto add = [&](int row, int32_t bits) {
      weight[kept] = static_cast<int16_t>(bits);
      offset[kept] = (std::min(std::max(row, 0), height - 1) & mask) * pitch;
      kept += static_cast<int16_t>(bits) != 0;
    };
    for (int k = 0; k < length; k += 2, pair += taps.count) {
      const int32_t both = *pair;
      add(start + k, both);
      add(start + k + 1, both >> 16);
    }
    count = kept;
    end = std::clamp(start + length, 1, height);
  }

  int count;
  int end;  // of the rows, with or without weight
  ptrdiff_t offset[FixedResampler::kMaxTaps];
  int16_t weight[FixedResampler::kMaxTaps];
};

}  // namespace

// The state of one image.
struct FixedResampler::Pass {
  RowSource& source;
  Rows rows;
  const PixelWriter& writer;
  int planes;  // that differ: a grey image read as colour has one
};

FixedResampler::FixedResampler(AxisPart y, AxisPart x, const Image& out, Arena& arena)
    : out_(out), clipped_pass_(clipped_pass(y.map, x.map)) {
  y.reversed = y.map.end < y.map.begin;
  x.reversed = out.pixel < 0;
  out_corner_ = out.at(y.reversed ? out.height - 1 : 0, x.reversed ? out.width - 1 : 0) - out.data;
  if (y.reversed) out_.row = -out.row;
  if (x.reversed) out_.pixel = -out.pixel;

  first_column_ = static_cast<int>(x.trim());
  width_ = static_cast<int>(x.source_extent);
  vertical_ = compute_fixed_taps(y, arena);
  const Taps<int32_t> taps = compute_fixed_taps(x, arena);
  horizontal_ = across_.plan(taps, arena);

  // Each vertical tap's rounding can add 1/256 of a level.
  saturates_ = overshoots(y.map.filter) || overshoots(x.map.filter) || vertical_.length >= 128;

  // Starts are in order, give or take one.
  const auto [low, high] = std::minmax(taps.start[0], taps.start[taps.count - 1]);
  pad_before_ = static_cast<int>(std::max<int64_t>(1 - low, 0));
  pad_after_ = static_cast<int>(std::max<int64_t>(high + 1 + taps.length - width_, 0));
  const ptrdiff_t margin = aligned(pad_before_);
  line_pitch_ = margin + aligned(width_ + pad_after_ + kSlack);
  const size_t line_count = out.channels * kLines;
  lines_ = arena.allocate<int16_t>(line_count * line_pitch_) + margin;
  plane_size_ = 2 * aligned((kLines * out.width + kSlack + 1) / 2);
  planes_ = arena.allocate<uint8_t>(out.channels * plane_size_);

  if (clipped_pass_ == 1) {
    level_mask_ = std::bit_ceil(static_cast<uint32_t>(vertical_.length + 1)) - 1;
    level_pitch_ = aligned(out.width + kSlack);
    levels_ = arena.allocate<int16_t>((level_mask_ + size_t{1}) * kLines * level_pitch_);
  }
}

// Repeats the borders, for the taps that lie beyond them.
void FixedResampler::pad(int16_t* line) const {
  const auto repeat = [](int16_t* to, int16_t value) {
    for (int i = 0; i < 8; ++i) to[i] = value;
  };
  const int16_t first = line[0], last = line[width_ - 1];
  for (int done = 0; done < pad_before_; done += 8) repeat(line - done - 8, first);
  for (int done = 0; done < pad_after_; done += 8) repeat(line + width_ + done, last);
}

Status FixedResampler::run(RowSource& in, uint8_t* out, DType type, const Store& store) {
  out_.data = out + out_corner_;
  const PixelWriter writer(out_, type, store);
  Pass pass{in, in.start(levels_ ? 1 : static_cast<int>(vertical_.length) + 1), writer, 1};
  for (int c = 1; c < out_.channels; ++c) {
    if (pass.rows.plane[c] != pass.rows.plane[0]) pass.planes = out_.channels;
  }
  for (int c = 0; c < pass.planes; ++c) pass.rows.plane[c] += first_column_;
  return levels_ ? horizontal_first(pass) : vertical_first(pass);
}

Status FixedResampler::vertical_first(Pass& pass) {
  Planes results{{}, out_.width};
  for (int c = 0; c < out_.channels; ++c)
    results.plane[c] = planes_ + c % pass.planes * plane_size_;

  int ready = 0;
  for (int64_t y = 0; y < out_.height; y += kLines) {
    const Extent block{std::min<int64_t>(kLines, out_.height - y), out_.width};
    for (int i = 0; i < block.rows; ++i) {
      const RowTaps taps(vertical_, y + i, pass.source.height, pass.rows.stride, pass.rows.mask);
      if (taps.end > ready) {
        if (Status status = pass.source.advance(ready = taps.end); !status.ok()) return status;
      }
      down_.blend_bytes(pass.rows, pass.planes, taps.offset, taps.weight, taps.count, line(i),
                        kLines * line_pitch_, width_);
    }
    for (int first = 0; first < pass.planes * kLines; first += kLines) {
      for (int i = first; i < first + block.rows; ++i) {
        if (clipped_pass_ == 0) down_.clip(line(i), width_);
        pad(line(i));
      }
    }
    // Writing each plane as soon as it is ready lets its stores drain during the next one's work.
    const bool by_plane = pass.writer.planar() && pass.planes == out_.channels;
    for (int c = 0; c < pass.planes; ++c) {
      if (by_plane && block.rows == kLines && pass.writer.has_float_rows()) {
        FloatRows rows = pass.writer.float_rows(c, y);
        rows.saturates = saturates_;
        across_.filter_to_floats(horizontal_, line(c * kLines), line_pitch_, rows);
        continue;
      }
      across_.filter_to_bytes(horizontal_, line(c * kLines), line_pitch_, planes_ + c * plane_size_,
                              out_.width);
      if (by_plane) pass.writer.write_plane(c, results.plane[c], out_.width, y, 0, block);
    }
    if (!by_plane) pass.writer.write(results, y, 0, block);
  }
  return {};
}

Status FixedResampler::horizontal_first(Pass& pass) {
  static_assert(kMaxChannels <= kLines, "the channels of a row are filtered together");
  constexpr int16_t kOne = 1 << fixed::kWeightBits;
  const ptrdiff_t ring_pitch = kLines * level_pitch_;
  Planes results{{}, out_.width};
  for (int c = 0; c < out_.channels; ++c)
    results.plane[c] = planes_ + c % pass.planes * plane_size_;

  int ready = 0;
  for (int64_t y = 0; y < out_.height; ++y) {
    const RowTaps taps(vertical_, y, pass.source.height, ring_pitch, level_mask_);
    ready = std::max(ready, taps.end - static_cast<int>(vertical_.length) - 1);
    for (; ready < taps.end; ++ready) {
      if (Status status = pass.source.advance(ready + 1); !status.ok()) return status;
      const ptrdiff_t row = (ready & pass.rows.mask) * pass.rows.stride;
      down_.blend_bytes(pass.rows, pass.planes, &row, &kOne, 1, line(0), line_pitch_, width_);
      for (int c = 0; c < pass.planes; ++c) pad(line(c));
      across_.filter_to_levels(horizontal_, line(0), line_pitch_,
                               levels_ + (ready & level_mask_) * ring_pitch, level_pitch_);
    }
    for (int c = 0; c < pass.planes; ++c) {
      down_.blend_levels(levels_ + c * level_pitch_, taps.offset, taps.weight, taps.count,
                         planes_ + c * plane_size_, static_cast<int>(out_.width));
    }
    pass.writer.write(results, y, 0, {1, out_.width});
  }
  return {};
}

}  // namespace headrace::kernels
