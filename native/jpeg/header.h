// What the markers before the first scan say.
#pragma once

#include <array>
#include <cstdint>

#include "core/status.h"
#include "core/tensor.h"
#include "jpeg/jpeg.h"

namespace headrace::jpeg {

inline constexpr int kMaxComponents = 3;  // in a file that we decode
inline constexpr int kMaxBlocks = 10;     // in an MCU

struct Component {
  int id = 0;
  int across = 1;  // blocks in an MCU
  int down = 1;
  int quantiser_slot = 0;
  // These point into the file. A Huffman table is 16 counts, then its symbols.
  Bytes quantiser;  // in zigzag order: 64 bytes, or 64 big-endian pairs
  Bytes dc_table;
  Bytes ac_table;
};

struct Header {
  Info info;

  // The rest holds only where `info.native`.
  std::array<Component, kMaxComponents> component;
  bool rgb = false;   // the components are not YCbCr
  int mcu_width = 0;  // in pixels
  int mcu_height = 0;
  int mcu_columns = 0;
  int mcu_rows = 0;
  int blocks = 0;                           // in an MCU
  std::array<uint8_t, kMaxBlocks> owner{};  // each block's component
  int restart_interval = 0;                 // in MCUs; 0 for none
  Bytes scan;                               // from its first byte to the end of the file

  int mcus() const { return mcu_columns * mcu_rows; }
};

Status read_header(Bytes file, Header& header);

}  // namespace headrace::jpeg
