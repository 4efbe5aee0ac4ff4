#include "jpeg/huffman.h"

#include <algorithm>

namespace headrace::jpeg {
namespace {

bool read_code(Bytes table, bool dc, Code& code) {
  const Bytes symbols = table.subspan(16);
  if (dc && std::ranges::any_of(symbols, [](uint8_t size) { return size > 15; })) return false;
  std::ranges::copy(symbols, code.symbol);
  code.dc = dc;
  code.count = 0;
  int next = 0;
  for (int n = 0; n < 16; ++n, next *= 2) {
    code.offset[n] = code.count - next;
    std::fill_n(code.length + code.count, table[n], static_cast<uint8_t>(n + 1));
    code.count += table[n];
    next += table[n];
    if (next >= 2 << n) return false;  // no code may be all ones
    code.limit[n] = static_cast<uint16_t>(next << (15 - n));
  }
  return true;
}

bool same_tables(const Component& a, const Component& b) {
  return std::ranges::equal(a.dc_table, b.dc_table) && std::ranges::equal(a.ac_table, b.ac_table);
}

}  // namespace

Status read_codes(const Header& header, Codes& codes) {
  uint8_t pair_of[kMaxComponents] = {};
  codes.pairs = 0;
  for (int c = 0; c < header.info.components; ++c) {
    const Component& component = header.component[c];
    int twin = 0;
    while (twin < c && !same_tables(header.component[twin], component)) ++twin;
    pair_of[c] = twin < c ? pair_of[twin] : static_cast<uint8_t>(codes.pairs++);
    if (twin == c && !(read_code(component.dc_table, true, codes.dc[pair_of[c]]) &&
                       read_code(component.ac_table, false, codes.ac[pair_of[c]]))) {
      return {Fault::damaged, "a Huffman table is invalid"};
    }
  }
  for (int block = 0; block < header.blocks; ++block) {
    codes.pair_of_block[block] = pair_of[header.owner[block]];
  }
  return {};
}

}  // namespace headrace::jpeg
