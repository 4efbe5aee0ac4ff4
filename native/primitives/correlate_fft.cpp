// Filters images with a large kernel, by products of the spectra of overlapping square tiles.
//
// The kernel is real, so two tiles share a transform as its real and its imaginary part.
#include "primitives/correlate_fft.h"

#include <cmath>
#include <vector>

#include "primitives/correlate.h"

namespace headrace::primitives {
namespace {

// One channel of the outputs that a tile yields.
struct Piece {
  int64_t top, left, channel;
};

// The tiles' best side, or 0 if direct sums cost less. Costs are in products of a direct sum, as
// measured with AVX2. They are the same for all targets, so that the results are.
int64_t choose_side(const Correlation& work, int64_t taps) {
  const auto cost_of = [](auto... factors) { return (static_cast<double>(factors) * ...); };
  double least = cost_of(taps, work.out.size());
  int64_t best = 0;
  for (const int64_t side :
       {64, 96, 128, 160, 192, 256, 288, 320, 384, 512, 640, 768, 1024, 2048}) {
    const int64_t height = side - work.size[1] + 1, width = side - work.size[2] + 1;
    if (height < 1 || width < 1) continue;
    const int64_t pieces = (work.out.extent[1] + height - 1) / height *
                           ((work.out.extent[2] + width - 1) / width) * work.out.channels;
    const double cost = cost_of((pieces + 1) / 2 * 2 + 1, side, side, 64 + side / 16) +
                        cost_of(32, work.out.size());
    if (cost >= least) continue;
    least = cost;
    best = side;
  }
  return best;
}

// Beyond this a spectrum might overflow, and a NaN or an infinity would spread over its tile.
bool is_moderate(const float* values, int64_t count) {
  unsigned beyond = 0;
  for (int64_t i = 0; i < count; ++i) beyond |= std::abs(values[i]) < 0x1p36F ? 0U : 1U;
  return beyond == 0;
}

Split<float> allocate_complex(int64_t count, Arena& arena) {
  return {arena.allocate<float>(count), arena.allocate<float>(count)};
}

class Tiling {
 public:
  Tiling(const Correlation& work, const float* kernel, int64_t side, Arena& arena)
      : work_(work),
        side_(side),
        height_(side - work.size[1] + 1),
        width_(side - work.size[2] + 1),
        // A pitch of an odd number of cache lines spreads a column over the cache's sets.
        tile_{plan_fft(2 * side), allocate_complex(side * (side + 16), arena), side + 16,
              allocate_complex(side * side, arena), allocate_complex(32 * side, arena)},
        columns_(arena.allocate<int64_t>(side)) {
    clear(tile_.values.re);
    clear(tile_.values.im);
    const float scale = 1 / static_cast<float>(side * side);
    for (int64_t y = 0; y < work.size[1]; ++y) {
      for (int64_t x = 0; x < work.size[2]; ++x)
        tile_.values.re[y * tile_.pitch + x] = *kernel++ * scale;
    }
    HR_DISPATCH(tile_to_response)(tile_);
  }

  void run(const float* from, float* to) const {
    std::vector<Piece> pieces;
    for (int64_t top = 0; top < work_.out.extent[1]; top += height_) {
      for (int64_t left = 0; left < work_.out.extent[2]; left += width_) {
        for (int64_t c = 0; c < work_.out.channels; ++c) pieces.push_back({top, left, c});
      }
    }
    for (size_t i = 0; i < pieces.size(); i += 2) {
      const bool paired = i + 1 < pieces.size();
      read(pieces[i], from, tile_.values.re);
      paired ? read(pieces[i + 1], from, tile_.values.im) : clear(tile_.values.im);
      HR_DISPATCH(correlate_tile)(tile_);
      write(pieces[i], tile_.values.re, 1, to);
      if (paired) write(pieces[i + 1], tile_.values.im, -1, to);
    }
  }

 private:
  void clear(float* part) const { std::fill_n(part, side_ * tile_.pitch, 0.0F); }

  void read(const Piece& piece, const float* image, float* part) const {
    const Volumes& in = work_.in;
    for (int64_t x = 0; x < side_; ++x) {
      const int64_t source = piece.left + x - work_.anchor[2];
      columns_[x] = index_inside(source, in.extent[2], work_.border) * in.channels;
    }
    const float fill = work_.border == Border::constant ? work_.fill : 0;
    for (int64_t y = 0; y < side_; ++y, part += tile_.pitch) {
      const int64_t source =
          index_inside(piece.top + y - work_.anchor[1], in.extent[1], work_.border);
      if (source < 0) {
        std::fill_n(part, side_, fill);
        continue;
      }
      const float* const row = image + source * in.row() + piece.channel;
      for (int64_t x = 0; x < side_; ++x) part[x] = columns_[x] < 0 ? fill : row[columns_[x]];
    }
  }

  void write(const Piece& piece, const float* part, float sign, float* image) const {
    const Volumes& out = work_.out;
    const int64_t height = std::min(height_, out.extent[1] - piece.top);
    const int64_t width = std::min(width_, out.extent[2] - piece.left);
    for (int64_t y = 0; y < height; ++y, part += tile_.pitch) {
      float* const row =
          image + (piece.top + y) * out.row() + piece.left * out.channels + piece.channel;
      for (int64_t x = 0; x < width; ++x) row[x * out.channels] = sign * part[x];
    }
  }

  const Correlation& work_;
  int64_t side_, height_, width_;
  Tile tile_;
  int64_t* columns_;
};

}  // namespace

bool correlate_by_fft(const Correlation& work, const float* kernel, int64_t taps, Arena& arena) {
  const int64_t side = work.in.extent[0] == 1 && work.size[0] == 1 ? choose_side(work, taps) : 0;
  if (side == 0) return false;
  const float* const from = as_floats(work.from, work.in_type, work.in.size(), arena);
  if (!is_moderate(from, work.in.size()) || !is_moderate(kernel, work.size[1] * work.size[2]) ||
      !is_moderate(&work.fill, 1)) {
    return false;
  }
  const bool narrows = work.out_type != DType::f32;
  auto* const to =
      narrows ? arena.allocate<float>(work.out.size()) : reinterpret_cast<float*>(work.to);
  Tiling(work, kernel, side, arena).run(from, to);
  if (narrows) from_floats(to, work.out_type, work.out.size(), work.to);
  return true;
}

}  // namespace headrace::primitives
