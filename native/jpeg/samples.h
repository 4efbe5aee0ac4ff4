// Decodes a rectangle of MCUs into each component's samples, a band at a time.
//
// Each MCU row is cut into runs that start at known points. A few lanes decode runs side by side,
// and a finished run is transformed while it is still in cache.
#pragma once

#include <optional>

#include "core/arena.h"
#include "jpeg/coverage.h"
#include "jpeg/index.h"
#include "jpeg/scan.h"

namespace headrace::jpeg {

// Where the runs start: in a scan that was just checked, or else by an index.
struct Source {
  const Header* header;
  const DecodeMap* map;
  CheckedScan scan;
  std::optional<Index> index;
};

class SampleDecoder {
 public:
  // Only the first `components` are transformed.
  SampleDecoder(const Source& source, Area area, int components, Arena& arena, Timing* timing);

  // Makes MCU rows `first` to `last` readable. They are three at most, and `first` never decreases.
  Status require(int first, int last) {
    return last < complete_ ? Status{} : decode_band(first, last);
  }

  // The sample at column x of row y, in the component's own resolution. The image's first and last
  // columns are repeated once beyond its edges, and kSlack more bytes may be read.
  uint8_t* at(int component, int y, int x) const {
    const Plane& plane = planes_[component];
    return plane.data + plane.row_offsets[y - plane.top] + (x - plane.left);
  }

 private:
  struct Plane {
    uint8_t* data;
    ptrdiff_t stride;
    uint32_t* row_offsets;    // into the ring
    int top, left;            // of what is held, in samples
    int width;                // of the whole component
    uint32_t* block_offsets;  // among a run's coefficients, from left to right
    int first_block;          // within an MCU
    Quantiser quantiser;
  };

  struct Run {
    uint8_t* coefficients;
    CleanScan input;  // with an index, its own copy of its bytes
    uint32_t next_restart;
    int row, left, right;
    int done;  // the column up to which DC values are absolute
    int stop;  // the column where the lane's limit is: `right`, or a restart before it
    int16_t dc[kMaxComponents];
  };

  void make_plane(int component, Arena& arena);
  Bytes raw_bytes(int row, int left) const;
  Status decode_band(int first, int last);
  void start_run(Run& run, Lane& lane);
  void set_limit(Run& run, Lane& lane) const;
  bool pass_limit(Run& run, Lane& lane);
  void transform(const Run& run, const Lane& lane);
  void repeat_edges(int row);

  const struct {
    decltype(&baseline::unstuff) unstuff;
    decltype(&baseline::decode_lanes) decode_lanes;
    decltype(&baseline::clear_mcus) clear_mcus;
    decltype(&baseline::inverse_dct) inverse_dct;
  } kernels_{HR_DISPATCH(unstuff), HR_DISPATCH(decode_lanes), HR_DISPATCH(clear_mcus),
             HR_DISPATCH(inverse_dct)};

  const Source source_;
  const Header& header_;
  const Area area_;
  const int components_;
  Timing* const timing_;
  const size_t mcu_bytes_;
  int run_length_;    // in MCUs
  int first_column_;  // where each row's first run starts
  int plane_column_;  // the first that is transformed
  int ring_rows_;
  Plane planes_[kMaxComponents];

  Lane lanes_[Lane::kMax];
  Run* runs_[Lane::kMax];
  int active_ = 0;
  int next_row_;
  int next_column_;
  int complete_;  // the first row that is not
  bool index_fits_ = true;
};

}  // namespace headrace::jpeg
