// A file's Huffman codes, in canonical form.
#pragma once

#include <cstdint>

#include "core/status.h"
#include "jpeg/header.h"

namespace headrace::jpeg {

struct Code {
  // Of all 16-bit strings, those below limit[n] start with a code of n + 1 bits or fewer.
  uint16_t limit[16];
  // A code of n + 1 bits, plus offset[n], is its place in the two lists.
  int32_t offset[16];
  uint8_t length[256];
  uint8_t symbol[256];
  int count;
  bool dc;
};

// Components that have the same two tables share a pair.
struct Codes {
  int pairs;
  Code dc[kMaxComponents];
  Code ac[kMaxComponents];
  uint8_t pair_of_block[kMaxBlocks];
};

Status read_codes(const Header& header, Codes& codes);

}  // namespace headrace::jpeg
