// The decoder's inner loops, which are compiled per target, and the data that they work on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/target.h"
#include "jpeg/huffman.h"

namespace headrace::jpeg {

// The loops read and write whole vectors, up to this far past the end of their data.
inline constexpr int kSlack = 128;

// ---- Removing stuffed bytes and restart markers

// After removed bytes, `clean` and `raw` are the same place in the output and in the input.
struct Gap {
  uint32_t clean;
  uint32_t raw;
};

struct CleanScan {
  uint8_t* data = nullptr;       // has room for the input and kSlack, which is zeroed
  uint32_t* restarts = nullptr;  // where in `data` the markers were
  uint32_t max_restarts = 0;     // one more ends the data, as any other marker does
  Gap* gaps = nullptr;           // optional; has room for half as many as the input has bytes

  uint32_t size = 0;
  uint32_t restart_count = 0;
  uint32_t gap_count = 0;
  uint32_t restarts_in_order = 0;  // before the first that has the wrong number
  bool ends_at_marker = false;
};

// ---- Look-up tables

// A table's address and width in one word: see lookup.h.
using Table = const uint8_t*;

inline constexpr size_t kTableBytes = 76 << 10;  // for one pass's tables, of three pairs of codes

// ---- The pass that checks the scan and finds its MCUs

// All that is needed to start decoding at an MCU.
struct Point {
  // The DC predictors share a word, with room between them for one MCU's carries.
  static constexpr int kDcBits = 21;
  static constexpr uint64_t kDcMask = 0xFFFF * (1 + (1ULL << kDcBits) + (1ULL << 2 * kDcBits));

  uint64_t dc;
  uint32_t bit;

  int16_t predictor(int component) const { return static_cast<int16_t>(dc >> kDcBits * component); }
};

struct WalkMap {
  static constexpr int kStates = 256 * kMaxBlocks;
  Table table[kStates];
  uint64_t change[kStates];
};

struct Walk {
  static constexpr int kWalkers = 6;
  static constexpr uint32_t kMaxPartBytes = 20 << 10;
  // A block takes two bits or more.
  static constexpr uint32_t kLaneRecords = 4 * (kMaxPartBytes + 1024) + 208;

  enum class Outcome { complete, ends_early, invalid_code };

  const Header* header;
  const Codes* codes;
  const CleanScan* scan;
  WalkMap* map;
  uint8_t* tables;    // kTableBytes
  uint32_t* records;  // kWalkers * kLaneRecords
  Point* points;      // one for each MCU

  Outcome outcome = Outcome::complete;
  int failed_mcu = 0;
  uint32_t end_bit = 0;  // of the last block
};

// ---- Coefficients

inline constexpr int kBlockBytes = 128;

// Blocks are stored in zigzag order, an MCU every `mask + 1` bytes. That is a power of two and the
// buffer is aligned to it, so the low bits of an address tell which table comes next.
struct DecodeMap {
  static constexpr int kStates = 16 * kBlockBytes;
  uintptr_t mask;
  Table table[kStates];
  ptrdiff_t skip[kStates];
};

struct Lane {
  static constexpr int kMax = 4;              // more do not fit in the registers of x86
  static constexpr int kOverrunMcus = 6;      // the most that a lane writes past its limit
  static constexpr int kMaxBlockInput = 256;  // bytes; a coefficient takes 31 bits at most

  uint64_t bit;     // the input's address, times eight
  uint8_t* cursor;  // in zeroed memory
  uint8_t* limit;
};

// ---- Samples

struct Quantiser {
  alignas(16) int16_t step[80];  // in the order that the transforms want
};

// Blocks that lie side by side in the image. They are done kGroup at a time at most, so some past
// `count` may be read and written.
struct BlockRow {
  static constexpr int kGroup = 4;

  uint8_t* coefficients;    // left as zeros
  const uint32_t* offsets;  // of each block
  int count;
  const Quantiser* quantiser;
  uint8_t* samples;
  ptrdiff_t stride;
};

struct Planes {
  uint8_t* row[3];
};

// clang-format off
HR_PER_TARGET(
    void unstuff(const uint8_t* raw, size_t size, CleanScan& scan);
    void walk_scan(Walk& walk);
    void build_decode_map(const Codes& codes, int blocks, uint8_t* tables, DecodeMap& map);
    // Returns once any lane has reached its limit. DC values are left as differences.
    void decode_lanes(const DecodeMap& map, Lane* lanes, int count);
    void clear_mcus(uint8_t* first, const uint8_t* end, size_t stride, int blocks);
    void arrange_quantiser(const uint8_t* table, bool wide, Quantiser& quantiser);
    void inverse_dct(const BlockRow& row);
    // The filters that double a row's width write the pixels between `near[0]` and `near[1]` first.
    void double_width(const uint8_t* near, int width, uint8_t* out);
    void double_both(const uint8_t* near, const uint8_t* far, int width, uint8_t* out);
    void double_height(const uint8_t* near, const uint8_t* far, bool lower, int width, uint8_t* out);
    void ycc_to_rgb(Planes in, int width, Planes out);
    void rgb_to_grey(Planes in, int width, uint8_t* out);
    void rgb_to_studio_ycc(Planes in, int width, Planes out))
// clang-format on

}  // namespace headrace::jpeg
