// The entropy index: a Point every `spacing` MCUs of each MCU row, from its first.
//
// All numbers are little-endian, and nothing is aligned.
//
//   byte 0        version
//   bytes 1-4     the length of the file from the scan's first byte on
//   bytes 5-6     spacing, a multiple of 4
//   bytes 7-10    the widths in bits of an entry's four fields
//   bytes 11-16   each component's lowest DC predictor, signed
//   then          the entries in raster order, packed from the lowest bit up
//
// An entry's first field is the MCU's offset in bits from the scan's first byte, in the file as it
// is stored. The others are the DC predictors, less their lowest. Nothing else is needed to start
// there, and a restart marker before the MCU has already been passed.
#pragma once

#include <array>
#include <optional>

#include "core/arena.h"
#include "jpeg/scan.h"

namespace headrace::jpeg {

class Index {
 public:
  // Empty where the file is too small to afford one.
  static Bytes write(const Header& header, size_t file_size, const CheckedScan& scan, Arena& arena);

  // Nothing if `bytes` cannot be an index of this file. The entries' values are not checked.
  static std::optional<Index> read(const Header& header, Bytes bytes);

  int spacing() const { return spacing_; }

  // The last at or before `column`.
  size_t entry_at(int row, int column) const {
    return static_cast<size_t>(row) * per_row_ + column / spacing_;
  }
  size_t entries() const { return entries_; }
  uint32_t bit(size_t entry) const { return field(entry * entry_bits_, widths_[0]); }
  Point point(size_t entry) const;

  // The scan from the entry at `left` to the first byte of the one that follows column `right` - 1.
  Bytes bytes_of(const Header& header, int row, int left, int right) const;

 private:
  void lay_out(const Header& header, int spacing);
  size_t size() const;
  uint32_t field(size_t at, int width) const;

  Bytes packed_;
  int spacing_ = 0;
  int per_row_ = 0;
  size_t entries_ = 0;
  int entry_bits_ = 0;
  std::array<uint8_t, 1 + kMaxComponents> widths_{};
  std::array<int16_t, kMaxComponents> lowest_{};
};

}  // namespace headrace::jpeg
