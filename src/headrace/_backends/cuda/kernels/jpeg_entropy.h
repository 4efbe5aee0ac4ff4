// Huffman decoding, with a thread for each segment. No content of the descriptor's bytes or of a
// segment's position in them makes it leave its buffers.
#pragma once

#include "descriptors/jpeg.h"
#include "grid.h"

namespace hr {

// Takes out stuffed bytes as it goes. At a marker or the end, it gives zeros.
class BitReader {
 public:
  HR_INLINE BitReader(const uint8_t* bytes, uint32_t begin, uint32_t end)
      : bytes_(bytes), at_(begin), end_(end) {}

  // The next 32 bits, which is a code and its magnitude at least.
  HR_INLINE uint32_t peek() {
    if (count_ < 32) refill();
    return static_cast<uint32_t>(bits_ >> 32);
  }

  HR_INLINE void drop(int count) {
    bits_ <<= count;
    count_ -= count;
  }

  // Goes on after the next restart marker.
  HR_INLINE void restart() {
    while (at_ + 1 < end_ && !(bytes_[at_] == 0xFF && (bytes_[at_ + 1] & 0xF8) == 0xD0)) ++at_;
    zeros_ = at_ + 1 < end_ && !overran() ? 0 : kMostZeros + 1;
    at_ = min(at_ + 2, end_);
    bits_ = 0;
    count_ = 0;
  }

  HR_INLINE bool overran() const { return zeros_ > kMostZeros; }

 private:
  static constexpr int kMostZeros = 64;

  HR_INLINE void refill() {
    const auto* const words = reinterpret_cast<const uint32_t*>(bytes_) + at_ / 4;
    const auto word = static_cast<uint32_t>((uint64_t{words[1]} << 32 | words[0]) >> at_ % 4 * 8);
    const bool has_ff = ((~word - 0x01010101U) & word & 0x80808080U) != 0;
    if (!has_ff && at_ + 4 <= end_) {
      const uint32_t swapped =
          word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
      bits_ |= uint64_t{swapped} << (32 - count_);
      count_ += 32;
      at_ += 4;
      return;
    }
    for (; count_ < 32; count_ += 8) bits_ |= uint64_t{next_byte()} << (56 - count_);
  }

  HR_INLINE uint8_t next_byte() {
    if (at_ < end_ && bytes_[at_] != 0xFF) return bytes_[at_++];
    uint32_t after = at_;
    while (after < end_ && bytes_[after] == 0xFF) ++after;
    if (at_ == end_ || (after < end_ && bytes_[after] != 0)) {
      ++zeros_;
      return 0;
    }
    at_ = min(after + 1, end_);
    return 0xFF;
  }

  const uint8_t* bytes_;
  uint32_t at_, end_;
  uint64_t bits_ = 0;  // from the top
  int count_ = 0;
  int zeros_ = 0;  // bytes that it made up
};

// A code's length in the high byte and its symbol in the low one. An invalid code ends the block.
HR_INLINE uint16_t find_symbol(const HuffmanCode& code, uint32_t bits16, int shortest) {
  int n = shortest - 1;
  while (n < 16 && bits16 >= code.limit[n]) ++n;
  if (n == 16) return 16 << 8;
  const int place = static_cast<int>(bits16 >> (15 - n)) + code.offset[n];
  return static_cast<uint16_t>((n + 1) << 8 | code.symbol[place & 255]);
}

struct HuffmanTables {
  static constexpr int kBits = 10;

  uint16_t entries[6][1 << kBits];  // 0 for a longer code

  HR_INLINE void fill(const Jpeg& jpeg, int thread) {
    for (int i = thread; i < jpeg.code_count << kBits; i += kThreads) {
      const HuffmanCode& code = jpeg.codes[i >> kBits];
      const uint32_t index = i & ((1 << kBits) - 1), bits16 = index << (16 - kBits);
      entries[i >> kBits][index] =
          bits16 < code.limit[kBits - 1] ? find_symbol(code, bits16, 1) : 0;
    }
  }
};

// False if the bytes ran out. Each turn of the one loop takes a symbol, so that a warp's threads
// stay together wherever their blocks end.
HR_INLINE bool decode_segment(const Jpeg& jpeg, const Segment& segment,
                              const HuffmanTables& tables) {
  const int blocks = jpeg.blocks, interval = jpeg.restart_interval;
  const uint32_t owners = jpeg.owners, pairs = jpeg.pairs;
  int16_t* const out = jpeg.coefficients + int64_t{segment.first} * blocks * 64;
  BitReader reader(jpeg.bytes, segment.begin, segment.end);
  reader.peek();
  reader.drop(segment.bit);

  // Indexing an array would put it in memory.
  int dc0 = segment.dc[0], dc1 = segment.dc[1], dc2 = segment.dc[2];
  int before_restart = segment.before_restart;
  int block = 0, k = 0;
  const int end = segment.kept * blocks;
  for (int place = -segment.skipped * blocks; place < end;) {
    const uint32_t bits = reader.peek();
    const int table = 2 * (pairs >> 2 * block & 3) + (k > 0);
    int entry = tables.entries[table][bits >> (32 - HuffmanTables::kBits)];
    if (entry == 0) entry = find_symbol(jpeg.codes[table], bits >> 16, HuffmanTables::kBits + 1);
    const int length = entry >> 8, run = entry >> 4 & 15, size = entry & 15;
    int value = static_cast<int>(bits << length >> 1 >> (31 - size));
    if (2 * value < 1 << size) value += 1 - (1 << size);
    reader.drop(length + size);

    const bool ends_block = k > 0 && size == 0 && run != 15;
    if (k == 0) {
      const uint32_t owner = owners >> 2 * block & 3;
      value = static_cast<int16_t>(value + (owner == 0 ? dc0 : owner == 1 ? dc1 : dc2));
      dc0 = owner == 0 ? value : dc0;
      dc1 = owner == 1 ? value : dc1;
      dc2 = owner == 2 ? value : dc2;
    }
    k += run;
    if (value != 0 && place >= 0) out[place * 64 + min(k, 63)] = static_cast<int16_t>(value);
    if (++k < 64 && !ends_block) continue;

    k = 0;
    ++place;
    if (++block < blocks) continue;
    block = 0;
    if (--before_restart == 0 && place < end) {
      reader.restart();
      before_restart = interval;
      dc0 = dc1 = dc2 = 0;
    }
  }
  return !reader.overran();
}

}  // namespace hr
