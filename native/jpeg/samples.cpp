#include "jpeg/samples.h"

#include <algorithm>
#include <cstring>

#include "jpeg/stopwatch.h"

namespace headrace::jpeg {
namespace {

constexpr int kRunBlocks = 120;  // or as near as the index allows
// Large enough that the look-up tables are seldom pushed out, small enough for a level 2 cache.
constexpr size_t kBandBytes = 64 << 10;
constexpr int kMinRingRows = 4;
constexpr int kMargin = 64;  // before each row of samples

uint64_t bit_address(const uint8_t* data, uint32_t bit) {
  return uint64_t{reinterpret_cast<uintptr_t>(data)} * 8 + bit;
}

}  // namespace

SampleDecoder::SampleDecoder(const Source& source, Area area, int components, Arena& arena,
                             Timing* timing)
    : source_(source),
      header_(*source.header),
      area_(area),
      components_(components),
      timing_(timing),
      mcu_bytes_(source.map->mask + 1),
      next_row_(area.top),
      complete_(area.top) {
  const int spacing = source.index ? source.index->spacing() : BlockRow::kGroup;
  run_length_ = spacing * std::max((kRunBlocks / header_.blocks + spacing / 2) / spacing, 1);
  first_column_ = source.index ? area.left - area.left % spacing : area.left;
  plane_column_ = area.left - (area.left - first_column_) % BlockRow::kGroup;
  run_length_ = std::min(run_length_, round_up(area.right - first_column_, BlockRow::kGroup));
  next_column_ = first_column_;

  const size_t row_bytes = static_cast<size_t>(area.right - plane_column_) * header_.blocks * 64;
  ring_rows_ = std::min(std::max(static_cast<int>(kBandBytes / row_bytes), kMinRingRows),
                        area.bottom - area.top);
  for (int c = 0; c < components; ++c) make_plane(c, arena);

  const size_t run_mcus = run_length_ + Lane::kOverrunMcus;
  for (Run*& run : runs_) {
    run = arena.create<Run>();
    uint8_t* const memory = arena.allocate<uint8_t>((run_mcus + 1) * mcu_bytes_);
    run->coefficients = memory + (-reinterpret_cast<uintptr_t>(memory) & (mcu_bytes_ - 1));
    kernels_.clear_mcus(run->coefficients, run->coefficients + run_mcus * mcu_bytes_, mcu_bytes_,
                        header_.blocks);
    run->input = source.scan.clean;
  }
  if (!source.index) return;

  // A run's bytes have no bound of their own, since anything may come before a restart marker.
  size_t longest = 0;
  for (int row = area.top; row < area.bottom; ++row) {
    for (int left = first_column_; left < area.right; left += run_length_) {
      longest = std::max(longest, raw_bytes(row, left).size());
    }
  }
  // However wrong the index, a lane reaches its limit before it has read this much more.
  const size_t most_read = run_mcus * (mcu_bytes_ / kBlockBytes) * Lane::kMaxBlockInput;
  for (Run* run : runs_) {
    run->input.max_restarts = header_.restart_interval ? run_length_ : 0;
    run->input.restarts = arena.allocate<uint32_t>(run->input.max_restarts);
    run->input.data = arena.allocate<uint8_t>(longest + most_read + kSlack);
  }
}

void SampleDecoder::make_plane(int c, Arena& arena) {
  const Component& component = header_.component[c];
  Plane& plane = planes_[c];
  const int columns = round_up(area_.right - plane_column_, BlockRow::kGroup);
  plane.stride = (kMargin + round_up(8 * component.across * columns + 1, 64)) | 64;
  plane.top = 8 * component.down * area_.top;
  plane.left = 8 * component.across * plane_column_;
  plane.width =
      (header_.info.width * component.across * 8 + header_.mcu_width - 1) / header_.mcu_width;
  const int ring = 8 * component.down * ring_rows_;
  plane.data = arena.allocate<uint8_t>(ring * plane.stride + kMargin + kSlack) + kMargin;

  const int rows = 8 * component.down * (area_.bottom - area_.top);
  plane.row_offsets = arena.allocate<uint32_t>(rows);
  for (int top = 0; top < rows; top += ring) {
    const int count = std::min(ring, rows - top);
    for (int y = 0; y < count; ++y)
      plane.row_offsets[top + y] = static_cast<uint32_t>(y * plane.stride);
  }
  uint32_t* offset = plane.block_offsets = arena.allocate<uint32_t>(run_length_ * component.across);
  for (int mcu = 0; mcu < run_length_; ++mcu) {
    for (int i = 0; i < component.across; ++i) {
      *offset++ = static_cast<uint32_t>(mcu * mcu_bytes_ + i * kBlockBytes);
    }
  }
  plane.first_block = static_cast<int>(std::ranges::find(header_.owner, c) - header_.owner.begin());
  HR_DISPATCH(arrange_quantiser)(component.quantiser.data(), component.quantiser.size() > 64,
                                 plane.quantiser);
}

Bytes SampleDecoder::raw_bytes(int row, int left) const {
  return source_.index->bytes_of(header_, row, left, std::min(left + run_length_, area_.right));
}

Status SampleDecoder::decode_band(int first, int last) {
  Timing band;
  {
    const Stopwatch stopwatch(timing_ ? &band : nullptr, &Timing::entropy);
    const int end_row = std::min(first + ring_rows_, area_.bottom);
    while (true) {
      for (; active_ < Lane::kMax && next_row_ < end_row; ++active_) {
        start_run(*runs_[active_], lanes_[active_]);
      }
      int complete = next_row_;
      for (int i = 0; i < active_; ++i) complete = std::min(complete, runs_[i]->row);
      while (complete_ < complete) repeat_edges(complete_++);
      // Runs that are under way wait for the next band, rather than finish with idle lanes.
      if (active_ < Lane::kMax && complete_ > last) break;

      kernels_.decode_lanes(*source_.map, lanes_, active_);
      for (int i = active_ - 1; i >= 0; --i) {
        if (lanes_[i].cursor < lanes_[i].limit || pass_limit(*runs_[i], lanes_[i])) continue;
        const Stopwatch transforming(timing_ ? &band : nullptr, &Timing::idct);
        transform(*runs_[i], lanes_[i]);
        --active_;
        std::swap(runs_[i], runs_[active_]);
        lanes_[i] = lanes_[active_];
      }
    }
  }
  if (timing_ != nullptr) {
    timing_->idct += band.idct;
    timing_->entropy += band.entropy - band.idct;
  }
  if (!index_fits_) return {Fault::damaged, "its pixel data does not match its index"};
  return {};
}

void SampleDecoder::start_run(Run& run, Lane& lane) {
  run.row = next_row_;
  run.left = run.done = next_column_;
  run.right = std::min(run.left + run_length_, area_.right);
  next_column_ = run.right;
  if (next_column_ == area_.right) {
    next_column_ = first_column_;
    ++next_row_;
  }

  Point point;
  if (source_.index) {
    const Bytes raw = raw_bytes(run.row, run.left);
    kernels_.unstuff(raw.data(), raw.size(), run.input);
    point = source_.index->point(source_.index->entry_at(run.row, run.left));
    point.bit %= 8;
    run.next_restart = 0;
  } else {
    const int mcu = run.row * header_.mcu_columns + run.left;
    point = source_.scan.points[mcu];
    run.next_restart = header_.restart_interval ? mcu / header_.restart_interval : 0;
  }
  for (int c = 0; c < kMaxComponents; ++c) run.dc[c] = point.predictor(c);
  lane.bit = bit_address(run.input.data, point.bit);
  lane.cursor = run.coefficients;
  set_limit(run, lane);
}

void SampleDecoder::set_limit(Run& run, Lane& lane) const {
  run.stop = run.right;
  if (const int interval = header_.restart_interval; interval != 0) {
    const int mcu = run.row * header_.mcu_columns + run.done;
    run.stop = std::min(run.right, run.done + interval - mcu % interval);
  }
  lane.limit = run.coefficients + (run.stop - run.left) * mcu_bytes_;
}

// Sums the DC differences up to the lane's limit. True if the run goes on, after a restart marker.
bool SampleDecoder::pass_limit(Run& run, Lane& lane) {
  const size_t stride = mcu_bytes_;
  uint8_t* const limit = lane.limit;
  for (int c = 0; c < components_; ++c) {
    const int bytes = header_.component[c].across * header_.component[c].down * kBlockBytes;
    uint8_t* mcu =
        run.coefficients + (run.done - run.left) * stride + planes_[c].first_block * kBlockBytes;
    for (int16_t dc = run.dc[c]; mcu < limit; mcu += stride) {
      for (uint8_t* block = mcu; block < mcu + bytes; block += kBlockBytes) {
        int16_t difference;
        std::memcpy(&difference, block, sizeof(difference));
        dc = static_cast<int16_t>(dc + difference);
        std::memcpy(block, &dc, sizeof(dc));
      }
    }
  }
  index_fits_ &= lane.bit <= bit_address(run.input.data + run.input.size, 8 * kSlack / 2);
  if (run.stop == run.right) return false;
  if (run.next_restart >= run.input.restart_count) return index_fits_ = false;

  kernels_.clear_mcus(limit, lane.cursor, stride, header_.blocks);
  run.done = run.stop;
  std::ranges::fill(run.dc, 0);
  lane.bit = bit_address(run.input.data + run.input.restarts[run.next_restart++], 0);
  lane.cursor = limit;
  set_limit(run, lane);
  return true;
}

void SampleDecoder::transform(const Run& run, const Lane& lane) {
  const int left = std::max(run.left, plane_column_);
  for (int c = 0; c < components_; ++c) {
    const Component& component = header_.component[c];
    const Plane& plane = planes_[c];
    for (int y = 0; y < component.down; ++y) {
      kernels_.inverse_dct(
          {run.coefficients + (plane.first_block + y * component.across) * kBlockBytes,
           plane.block_offsets + (left - run.left) * component.across,
           (run.right - left) * component.across, &plane.quantiser,
           at(c, 8 * (run.row * component.down + y), 8 * left * component.across), plane.stride});
    }
  }
  // The transform has zeroed the blocks that it read.
  const uint8_t* const unread_end = components_ == header_.info.components
                                        ? run.coefficients + (left - run.left) * mcu_bytes_
                                        : lane.limit;
  kernels_.clear_mcus(run.coefficients, unread_end, mcu_bytes_, header_.blocks);
  kernels_.clear_mcus(lane.limit, lane.cursor, mcu_bytes_, header_.blocks);
}

void SampleDecoder::repeat_edges(int row) {
  for (int c = 0; c < components_; ++c) {
    const Component& component = header_.component[c];
    if (16 * component.across != header_.mcu_width) continue;  // no other filter looks sideways
    const int width = planes_[c].width;
    for (int y = 8 * component.down * row; y < 8 * component.down * (row + 1); ++y) {
      if (area_.left == 0) *at(c, y, -1) = *at(c, y, 0);
      if (area_.right == header_.mcu_columns) *at(c, y, width) = *at(c, y, width - 1);
    }
  }
}

}  // namespace headrace::jpeg
