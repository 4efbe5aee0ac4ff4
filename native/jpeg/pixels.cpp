#include "jpeg/pixels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "jpeg/stopwatch.h"

namespace headrace::jpeg {
namespace {

constexpr int kBatchRows = 8;  // converted at a time; they lie in three MCU rows at most

class Window final : public RowSource {
 public:
  Window(const Source& source, const Request& request, Arena& arena, Timing* timing)
      : header_(*source.header),
        top_(request.top),
        left_(request.left),
        colour_(request.colour),
        coverage_(header_, request),
        components_(coverage_.components),
        arena_(arena),
        timing_(timing) {
    height = request.height;
    width = request.width;
    channels = colour_ == Colour::grey ? 1 : 3;
    // An odd number of cache lines, so that a column of the ring does not share one cache set.
    stride_ = (width + 63) / 64 * 64 | 64;

    for (uint8_t*& row : scaled_.row) row = arena.allocate<uint8_t>(stride_ + kSlack);
    if (colour_ == Colour::ycbcr) {
      for (uint8_t*& row : rgb_.row) row = arena.allocate<uint8_t>(stride_);
    }
    samples_ = arena.create<SampleDecoder>(source, coverage_.area, components_, arena, timing);
  }

  Rows start(int keep) override {
    const auto ring = std::bit_ceil(static_cast<unsigned>(std::min(keep, height) + kBatchRows - 1));
    const bool whole = ring >= static_cast<unsigned>(height);
    mask_ = whole ? ~0U : ring - 1;
    const size_t bytes = (whole ? height : ring) * stride_ + Rows::kRowSlack;
    const bool one_plane = channels == 1 || (components_ == 1 && colour_ != Colour::ycbcr);
    Rows rows{{}, stride_, mask_};
    for (int c = 0; c < channels; ++c) {
      out_.row[c] = one_plane && c > 0 ? out_.row[0] : arena_.allocate<uint8_t>(bytes);
      rows.plane[colour_ == Colour::bgr ? 2 - c : c] = out_.row[c];
    }
    return rows;
  }

  Status advance(int end) override {
    while (done_ < std::min(end, height)) {
      const int stop = std::min(done_ + kBatchRows, height);
      Status status = samples_->require(coverage_.first_mcu_row(header_, top_ + done_),
                                        coverage_.last_mcu_row(header_, top_ + stop));
      if (!status.ok()) return status;
      const Stopwatch stopwatch(timing_, &Timing::colour);
      for (; done_ < stop; ++done_) convert(done_);
    }
    return {};
  }

 private:
  // The window's part of image row y.
  uint8_t* full_size_row(int c, int y) const {
    const Scaling& scaling = coverage_.scaling[c];
    if (scaling.across == 1 && scaling.down == 1) return samples_->at(c, y, left_);
    uint8_t* const out = scaled_.row[c];
    const int near = scaling.down == 2 ? y >> 1 : y / scaling.down;  // division is slow
    const int far = std::clamp(y % 2 ? near + 1 : near - 1, 0, scaling.height - 1);

    if (scaling.smooth_across) {
      const int x = (left_ - 1) >> 1, lead = 1 - left_ % 2;
      if (scaling.smooth_down) {
        double_both_(samples_->at(c, near, x), samples_->at(c, far, x), lead + width, out);
      } else {
        double_width_(samples_->at(c, near, x), lead + width, out);
      }
      return out + lead;
    }
    if (scaling.smooth_down) {
      double_height_(samples_->at(c, near, left_), samples_->at(c, far, left_), y % 2, width, out);
      return out;
    }
    const uint8_t* sample = samples_->at(c, near, left_ / scaling.across);
    const int lead = left_ % scaling.across;
    for (int x = 0; x < lead + width; x += scaling.across) {
      const uint32_t four = *sample++ * 0x01010101U;
      std::memcpy(out + x, &four, sizeof(four));
    }
    return out + lead;
  }

  void convert(int row) const {
    Planes in, out{};
    for (int c = 0; c < 3; ++c)
      in.row[c] = c < components_ ? full_size_row(c, top_ + row) : in.row[0];
    for (int c = 0; c < channels; ++c) out.row[c] = out_.row[c] + (row & mask_) * stride_;
    const bool ycc = components_ == 3 && !header_.rgb;

    if (colour_ == Colour::ycbcr) {
      if (ycc) ycc_to_rgb_(in, width, rgb_);
      HR_DISPATCH(rgb_to_studio_ycc)(ycc ? rgb_ : in, width, out);
    } else if (ycc) {
      ycc_to_rgb_(in, width, out);
    } else if (components_ > channels) {
      HR_DISPATCH(rgb_to_grey)(in, width, out.row[0]);
    } else {
      for (int c = 0; c < components_; ++c) std::memcpy(out.row[c], in.row[c], width);
    }
  }

  const decltype(&baseline::double_width) double_width_ = HR_DISPATCH(double_width);
  const decltype(&baseline::double_both) double_both_ = HR_DISPATCH(double_both);
  const decltype(&baseline::double_height) double_height_ = HR_DISPATCH(double_height);
  const decltype(&baseline::ycc_to_rgb) ycc_to_rgb_ = HR_DISPATCH(ycc_to_rgb);

  const Header& header_;
  const int top_;
  const int left_;
  const Colour colour_;
  const Coverage coverage_;
  const int components_;
  Arena& arena_;
  Timing* const timing_;
  SampleDecoder* samples_;
  Planes scaled_{};
  Planes rgb_{};
  Planes out_{};
  ptrdiff_t stride_;
  uint32_t mask_ = ~0U;
  int done_ = 0;
};

}  // namespace

RowSource* open_window(const Source& source, const Request& request, Arena& arena, Timing* timing) {
  return arena.create<Window>(source, request, arena, timing);
}

}  // namespace headrace::jpeg
