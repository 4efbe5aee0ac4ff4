// Steps from one marker of a JPEG file to the next.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/status.h"
#include "core/tensor.h"

namespace headrace::jpeg {

enum Marker : uint8_t {
  kTemporary = 0x01,
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kHuffmanTables = 0xC4,
  kReservedFrame = 0xC8,
  kArithmeticTables = 0xCC,
  kFirstRestart = 0xD0,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantisers = 0xDB,
  kLineCount = 0xDC,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kExif = 0xE1,
  kAdobe = 0xEE,
  kJpegLsFrame = 0xF7,
};

inline int big_endian16(const uint8_t* bytes) { return bytes[0] << 8 | bytes[1]; }

class MarkerReader {
 public:
  explicit MarkerReader(Bytes bytes) : rest_(bytes) {}

  uint8_t marker = 0;
  Bytes body;  // after the length

  Bytes rest() const { return rest_; }

  // Passes over scan data, restart markers and stray bytes. False where the data ends first.
  bool next() {
    do {
      if (rest_.size() < 2) return false;
      const auto* found =
          static_cast<const uint8_t*>(std::memchr(rest_.data(), 0xFF, rest_.size() - 1));
      if (found == nullptr) return false;
      marker = found[1];
      rest_ = rest_.subspan(found - rest_.data() + (marker == 0xFF ? 1 : 2));
    } while (marker <= kTemporary || marker == 0xFF || (marker & 0xF8) == kFirstRestart);

    body = {};
    if (marker == kStartOfImage || marker == kEndOfImage) return true;
    if (rest_.size() < 2) return false;
    // Some writers give an empty segment the length 0.
    const size_t length = big_endian16(rest_.data()) < 2 ? 2 : big_endian16(rest_.data());
    if (length > rest_.size()) return false;
    body = rest_.subspan(2, length - 2);
    rest_ = rest_.subspan(length);
    return true;
  }

 private:
  Bytes rest_;
};

}  // namespace headrace::jpeg
