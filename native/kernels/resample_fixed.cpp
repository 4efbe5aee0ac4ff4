// Resampling of 8-bit images, a few rows at a time, so that nothing leaves the cache on the way.
#include <algorithm>
#include <bit>

#include "kernels/resample.h"

namespace headrace::kernels {
namespace {

constexpr int kLines = FixedLoops::kLines;
constexpr int kSlack = FixedLoops::kSlack;

constexpr ptrdiff_t aligned(ptrdiff_t count) { return (count + 31) / 32 * 32; }

// The taps of one output row that have weight.
struct RowTaps {
  RowTaps(const Taps<int32_t>& taps, int64_t output, int height) {
    const int start = static_cast<int>(taps.start[output]);
    for (int k = 0; k < taps.length; ++k) {
      weight[count] = static_cast<int16_t>(taps.weight[k / 2 * taps.count + output] >> k % 2 * 16);
      row[count] = std::clamp(start + k, 0, height - 1);
      count += weight[count] != 0;
    }
    end = std::clamp(start + static_cast<int>(taps.length), 1, height);
  }

  int count = 0;
  int end;  // of the rows, with or without weight
  int row[FixedResampler::kMaxTaps];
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
    : loops_(HR_DISPATCH(kFixedLoops)), out_(out) {
  y.reversed = y.map.end < y.map.begin;
  x.reversed = out.pixel < 0;
  out_corner_ = out.at(y.reversed ? out.height - 1 : 0, x.reversed ? out.width - 1 : 0) - out.data;
  if (y.reversed) out_.row = -out.row;
  if (x.reversed) out_.pixel = -out.pixel;

  first_column_ = static_cast<int>(x.trim());
  width_ = static_cast<int>(x.source_extent);
  vertical_ = compute_fixed_taps(y, arena);
  const Taps<int32_t> taps = compute_fixed_taps(x, arena);
  horizontal_ = loops_.plan(taps, arena);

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

  if (clips_rows(x.map)) {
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
  return levels_ ? rows_first(pass) : columns_first(pass);
}

Status FixedResampler::columns_first(Pass& pass) {
  Planes results{{}, out_.width};
  for (int c = 0; c < out_.channels; ++c)
    results.plane[c] = planes_ + c % pass.planes * plane_size_;

  int ready = 0;
  for (int64_t y = 0; y < out_.height; y += kLines) {
    const Extent block{std::min<int64_t>(kLines, out_.height - y), out_.width};
    for (int i = 0; i < block.rows; ++i) {
      const RowTaps taps(vertical_, y + i, pass.source.height);
      if (taps.end > ready) {
        if (Status status = pass.source.advance(ready = taps.end); !status.ok()) return status;
      }
      for (int c = 0; c < pass.planes; ++c) {
        const uint8_t* rows[kMaxTaps];
        for (int k = 0; k < taps.count; ++k) rows[k] = pass.rows.row(c, taps.row[k]);
        loops_.blend_bytes(rows, taps.weight, taps.count, line(c * kLines + i), width_);
      }
    }
    for (int c = 0; c < pass.planes; ++c) {
      for (int i = 0; i < block.rows; ++i) pad(line(c * kLines + i));
    }
    for (int c = 0; c < pass.planes; ++c) {
      loops_.filter_to_bytes(horizontal_, line(c * kLines), line_pitch_, planes_ + c * plane_size_,
                             out_.width);
    }
    pass.writer.write(results, y, 0, block);
  }
  return {};
}

Status FixedResampler::rows_first(Pass& pass) {
  static_assert(kMaxChannels <= kLines, "the channels of a row are filtered together");
  constexpr int16_t kOne = 1 << FixedLoops::kWeightBits;
  const auto levels = [&](int row) {
    return levels_ + (row & level_mask_) * kLines * level_pitch_;
  };
  Planes results{{}, out_.width};
  for (int c = 0; c < out_.channels; ++c)
    results.plane[c] = planes_ + c % pass.planes * plane_size_;

  int ready = 0;
  for (int64_t y = 0; y < out_.height; ++y) {
    const RowTaps taps(vertical_, y, pass.source.height);
    ready = std::max(ready, taps.end - static_cast<int>(vertical_.length) - 1);
    for (; ready < taps.end; ++ready) {
      if (Status status = pass.source.advance(ready + 1); !status.ok()) return status;
      for (int c = 0; c < pass.planes; ++c) {
        const uint8_t* row = pass.rows.row(c, ready);
        loops_.blend_bytes(&row, &kOne, 1, line(c), width_);
        pad(line(c));
      }
      loops_.filter_to_levels(horizontal_, line(0), line_pitch_, levels(ready), level_pitch_);
    }
    for (int c = 0; c < pass.planes; ++c) {
      const int16_t* rows[kMaxTaps];
      for (int k = 0; k < taps.count; ++k) rows[k] = levels(taps.row[k]) + c * level_pitch_;
      loops_.blend_levels(rows, taps.weight, taps.count, planes_ + c * plane_size_,
                          static_cast<int>(out_.width));
    }
    pass.writer.write(results, y, 0, {1, out_.width});
  }
  return {};
}

}  // namespace headrace::kernels
