// Tables that take several Huffman symbols in one step, for *.simd.cpp files only.
//
// An entry covers some whole symbols, its prefix, and then one whose magnitude bits may lie beyond
// the index. It never crosses the end of a block: the prefix spans a few coefficients at most, and
// the last few of a block use a table with no prefixes. A zero entry is left to read_symbol().
#pragma once

#include <bit>

#include "jpeg/stages.h"
#include "jpeg/vectors.h"

namespace headrace::jpeg::HR_TARGET {

static_assert(std::endian::native == std::endian::little);

inline constexpr int kPeekBits = 57;

// At least kPeekBits from this bit address on, at the top of the word.
HR_INLINE uint64_t peek(uint64_t bit) {
  return __builtin_bswap64(load<uint64_t>(reinterpret_cast<const void*>(bit >> 3))) << (bit & 7);
}

HR_INLINE uint64_t bit_address(const uint8_t* byte) {
  return uint64_t{reinterpret_cast<uintptr_t>(byte)} * 8;
}

// The low six bits of a Table are the shift that leaves its index, which saves the loops a load.
// Its cache line starts with the address of its Code, and its entries begin this far after it, so
// that those of an 11-bit table are aligned.
inline constexpr int kEntriesAt = 11;

template <class Entry>
HR_INLINE const uint8_t* find_entry(Table table, uint64_t bits) {
  return table + kEntriesAt + sizeof(Entry) * (bits >> (reinterpret_cast<uintptr_t>(table) & 63));
}

HR_INLINE const Code& code_of(Table table) {
  return *load<const Code*>(table - (reinterpret_cast<uintptr_t>(table) & 63));
}

struct Symbol {
  int length;  // of the code; 0 if there is no such code
  int size;    // of the magnitude
  int run;     // of zeros before the coefficient
  bool ends_block;
};

HR_INLINE Symbol symbol_at(const Code& code, int place) {
  const int size = code.symbol[place] & 15, run = code.symbol[place] >> 4;
  return {code.length[place], size, run, !code.dc && size == 0 && run != 15};
}

HR_INLINE Symbol read_symbol(const Code& code, uint64_t bits) {
  const int n = count_at_most(code.limit, static_cast<uint16_t>(bits >> 48));
  if (HR_RARELY(n == 16)) return {};
  return symbol_at(code, static_cast<int>(bits >> (63 - n)) + code.offset[n]);
}

// The coefficient that `size` magnitude bits stand for.
HR_INLINE int extend(int magnitude, int size) {
  return 2 * magnitude >= 1 << size ? magnitude : magnitude - (1 << size) + 1;
}

HR_INLINE int value_of(Symbol symbol, uint64_t bits) {
  return extend(static_cast<int>(bits << symbol.length >> 1 >> (63 - symbol.size)), symbol.size);
}

struct Prefix {
  int length = 0;  // in bits
  uint32_t bits = 0;
  int span = 0;         // in coefficients
  uint32_t values = 0;  // one byte each, where the format keeps them
};

template <class Format>
constexpr size_t table_bytes(int width) {
  return 64 + (sizeof(typename Format::Entry) << width) + kSlack;
}

// A Format has an Entry type, kMaxLength (bits an entry), kHasValues, and:
//   entry(prefix, symbol, bits, value), where `bits` are the prefix's and the symbol's;
//   if kHasValues, vary(entries, prefix, step, value, new_value): the same entries, had the
//   magnitude that ends the prefix been `step` higher.
template <class Format>
class TableBuilder {
 public:
  using Entry = typename Format::Entry;

  // Takes its room from `memory`. Symbols after the first come from `rest`.
  static Table build(const Code& first, const Code& rest, int width, int max_span,
                     uint8_t*& memory) {
    uint8_t* const table = memory + 64 - width;
    store(memory, &first);
    TableBuilder{rest, max_span}.fill(table + kEntriesAt, width, first, {}, 0);
    memory += table_bytes<Format>(width);
    return table;
  }

  const Code& rest;
  int max_span;

 private:
  typedef Entry Entries __attribute__((vector_size(kVectorBytes)));

  // Entries are written in rising order, so it does no harm to write too many.
  HR_INLINE static uint8_t* repeat(uint8_t* out, size_t count, Entry entry) {
    uint8_t* const end = out + count * sizeof(Entry);
    do {
      store(out, Entries{} + entry);
      out += kVectorBytes;
    } while (out < end);
    return end;
  }

  // Fills the entries that start with `prefix`, which leaves `width` bits of the index.
  void fill(uint8_t* out, int width, const Code& code, Prefix prefix, Entry otherwise) const {
    uint8_t* const end = out + (sizeof(Entry) << width);
    uint32_t word = 0;  // the code, at the top of `width` bits
    for (int place = 0; place < code.count && code.length[place] <= width; ++place) {
      const Symbol symbol = symbol_at(code, place);
      const int free = width - symbol.length;
      const uint32_t bits = (prefix.bits << symbol.length | word >> free) << symbol.size;
      const int lowest = extend(0, symbol.size);
      const bool needs_sign = Format::kHasValues && symbol.size > 0;
      word += 1U << free;

      if (prefix.length + symbol.length + symbol.size > Format::kMaxLength ||
          (needs_sign && free == 0)) {
        out = repeat(out, size_t{1} << free, otherwise);
      } else if (!symbol.ends_block && free - symbol.size >= 2 && symbol.size < 8 &&
                 prefix.span + symbol.run < max_span) {
        out = fill_longer(out, free - symbol.size, prefix, symbol, bits);
      } else if (needs_sign) {
        const int half = 1 << (symbol.size - 1);
        out = repeat(out, size_t{1} << (free - 1), Format::entry(prefix, symbol, bits, lowest));
        out =
            repeat(out, size_t{1} << (free - 1), Format::entry(prefix, symbol, bits + half, half));
      } else {
        out = repeat(out, size_t{1} << free, Format::entry(prefix, symbol, bits, 0));
      }
    }
    repeat(out, static_cast<size_t>(end - out) / sizeof(Entry), otherwise);
  }

  // Adds the symbol to the prefix. Its lowest magnitude is worked out, and the others follow.
  HR_INLINE uint8_t* fill_longer(uint8_t* out, int width, Prefix prefix, Symbol symbol,
                                 uint32_t bits) const {
    const int lowest = extend(0, symbol.size);
    Prefix longer{prefix.length + symbol.length + symbol.size, bits, prefix.span + symbol.run + 1};
    if constexpr (Format::kHasValues) {
      // The entries that end with this symbol hold its value twice, so that all vary alike.
      longer.values = prefix.values |= (lowest & 255U) << 8 * (longer.span - 1);
    }
    fill(out, width, rest, longer, Format::entry(prefix, symbol, bits, lowest));

    const size_t bytes = sizeof(Entry) << width;
    const Entries head = load<Entries>(out);
    for (int step = 1; step < 1 << symbol.size; ++step) {
      for (size_t i = 0; i < bytes; i += kVectorBytes) {
        Entries entries = i == 0 ? head : load<Entries>(out + i);
        if constexpr (Format::kHasValues) {
          entries = Format::vary(entries, longer, step, lowest, extend(step, symbol.size));
        }
        store(out + step * bytes + i, entries);
      }
    }
    return out + (bytes << symbol.size);
  }
};

// The tables of one pair of codes.
template <class Format>
struct PairTables {
  static constexpr size_t kBytes = table_bytes<Format>(Format::kFirstWidth) +
                                   table_bytes<Format>(Format::kMiddleWidth) +
                                   table_bytes<Format>(Format::kLastWidth);

  Table first;  // from a block's DC on
  Table middle;
  Table last;

  void build(const Code& dc, const Code& ac, uint8_t*& memory) {
    first = TableBuilder<Format>::build(dc, ac, Format::kFirstWidth, Format::kMaxSpan, memory);
    middle = TableBuilder<Format>::build(ac, ac, Format::kMiddleWidth, Format::kMaxSpan, memory);
    last = TableBuilder<Format>::build(ac, ac, Format::kLastWidth, 0, memory);
  }

  Table at(int coefficient) const {
    return coefficient == 0 ? first : coefficient + Format::kMaxSpan < 64 ? middle : last;
  }
};

// Entries that yield coefficients. The last one is the entry's bits as a number, plus a constant.
struct ValueFormat {
  using Entry = uint64_t;
  static constexpr int kLengthAt = 4, kAdvanceAt = 5, kConstantAt = 6;  // after the prefix's values

  static constexpr int kSteps = 3;  // for each refill
  static constexpr int kMaxLength = kPeekBits / kSteps;
  static constexpr bool kHasValues = true;
  static constexpr int kMaxSpan = 4;
  static constexpr int kFirstWidth = 9, kMiddleWidth = 11, kLastWidth = 9;

  // In bytes. The end of a block leaves the cursor odd.
  HR_INLINE static int advance(Symbol symbol) { return symbol.ends_block ? 3 : 2 * symbol.run + 2; }

  HR_INLINE static Entry entry(Prefix prefix, Symbol symbol, uint32_t bits, int value) {
    return prefix.values | Entry(prefix.length + symbol.length + symbol.size) << 8 * kLengthAt |
           Entry(2 * prefix.span + advance(symbol)) << 8 * kAdvanceAt |
           Entry(value - bits) << 8 * kConstantAt;
  }

  HR_INLINE static U64 vary(U64 entries, Prefix prefix, int step, int value, int new_value) {
    const U64 later_bits = ((entries >> 8 * kLengthAt) - prefix.length) & 63;
    const U64 change =
        (U64(later_bits == 0) & Entry(new_value - value)) - ((U64{} + step) << later_bits);
    return (entries ^ Entry((value ^ new_value) & 255) << 8 * (prefix.span - 1)) +
           (change << 8 * kConstantAt);
  }
};

// The last coefficient of an entry of `length` bits.
HR_INLINE uint16_t last_value(const uint8_t* entry, uint64_t bits, unsigned length) {
  return static_cast<uint16_t>((bits >> (-length & 63)) +
                               load<uint16_t>(entry + ValueFormat::kConstantAt));
}

}  // namespace headrace::jpeg::HR_TARGET
