// Huffman decoding of several runs of MCUs at once.
//
// A step waits for the one before it, so one run alone would leave the processor idle. The only
// branch is for rare long symbols: the cursor picks the next table, at the end of a block too.
#include "jpeg/lookup.h"

namespace headrace::jpeg::HR_TARGET {
namespace {

static_assert(kMaxComponents * PairTables<ValueFormat>::kBytes <= kTableBytes);
static_assert(ValueFormat::kSteps + 2 <= Lane::kOverrunMcus);

// The lowest set bit marks how far the word has been shifted since.
HR_INLINE uint64_t refill(const Lane& lane) { return peek(lane.bit) | 1; }
HR_INLINE void settle(Lane& lane, uint64_t bits) { lane.bit += __builtin_ctzll(bits); }

HR_INLINE void take_long_symbol(Table table, Lane& lane, uint64_t& bits, uint8_t*& cursor) {
  settle(lane, bits);
  bits = peek(lane.bit);
  // The scan has been checked, so a code is invalid only past a run's end or with a wrong index.
  // It then counts as a zero, which keeps the lane moving.
  const Symbol symbol = read_symbol(code_of(table), bits);
  cursor += ValueFormat::advance(symbol);
  store(cursor - 2, static_cast<int16_t>(value_of(symbol, bits)));
  lane.bit += symbol.length + symbol.size;
  bits = refill(lane);
}

HR_INLINE void step(const DecodeMap& map, unsigned state_bits, Lane& lane, uint64_t& bits,
                    uint8_t*& cursor) {
  const uintptr_t state = low_bits(reinterpret_cast<uintptr_t>(cursor), state_bits);
  const Table table = map.table[state];
  cursor += map.skip[state];
  const uint8_t* const entry = find_entry<ValueFormat::Entry>(table, bits);
  unsigned length = entry[ValueFormat::kLengthAt];
  if (HR_RARELY(length == 0)) return take_long_symbol(table, lane, bits, cursor);
  widen_four(entry, cursor);
  cursor += entry[ValueFormat::kAdvanceAt];
  const uint64_t taken = std::exchange(bits, bits << length);
  asm("" : "+r"(length) : "r"(bits));  // shifting first saves a copy of the length
  store(cursor - 2, last_value(entry, taken, length));
}

template <int kCount>
__attribute__((noinline)) void decode(const DecodeMap& map, Lane* lanes) {
  unsigned state_bits = std::countr_one(map.mask);
  pin(state_bits);
  uint64_t bits[kCount];
  uint8_t* cursor[kCount];
  unroll<kCount>([&](auto i) HR_LAMBDA { cursor[i] = lanes[i].cursor; });

  do {
    unroll<kCount>([&](auto i) HR_LAMBDA { bits[i] = refill(lanes[i]); });
    unroll<kCount * ValueFormat::kSteps>([&](auto turn) HR_LAMBDA {
      constexpr int i = turn % kCount;
      step(map, state_bits, lanes[i], bits[i], cursor[i]);
    });
    unroll<kCount>([&](auto i) HR_LAMBDA { settle(lanes[i], bits[i]); });
  } while (all_of<kCount>([&](auto i) HR_LAMBDA { return cursor[i] < lanes[i].limit; }));
  unroll<kCount>([&](auto i) HR_LAMBDA { lanes[i].cursor = cursor[i]; });
}

}  // namespace

void build_decode_map(const Codes& codes, int blocks, uint8_t* tables, DecodeMap& map) {
  PairTables<ValueFormat> pairs[kMaxComponents];
  for (int i = 0; i < codes.pairs; ++i) pairs[i].build(codes.dc[i], codes.ac[i], tables);

  const int slots = static_cast<int>(std::bit_ceil(static_cast<unsigned>(blocks)));
  map.mask = slots * kBlockBytes - 1;
  const auto go_to_block = [&](int state, int block) HR_LAMBDA {
    map.table[state] = pairs[codes.pair_of_block[block < blocks ? block : 0]].first;
    map.skip[state] = (block < blocks ? block : slots) * kBlockBytes - state;
  };
  for (int slot = 0; slot < slots; ++slot) {
    const int start = slot * kBlockBytes;
    // An end of block in place of the last coefficient leaves the cursor one byte into the next.
    go_to_block(start, slot);
    go_to_block(start + 1, slot);
    const auto& pair = pairs[codes.pair_of_block[slot < blocks ? slot : 0]];
    for (int k = 1; k < 64; ++k) {
      map.table[start + 2 * k] = pair.at(k);
      map.skip[start + 2 * k] = 0;
      go_to_block(start + 2 * k + 1, slot + 1);
    }
  }
}

void decode_lanes(const DecodeMap& map, Lane* lanes, int count) {
  unroll<Lane::kMax>([&](auto i) HR_LAMBDA {
    if (count == i + 1) decode<i + 1>(map, lanes);
  });
}

void clear_mcus(uint8_t* first, const uint8_t* end, size_t stride, int blocks) {
  U8 zero{};
  asm("" : "+m"(zero));  // or the loop becomes a call to memset for each MCU
  for (uint8_t* mcu = first; mcu < end; mcu += stride) {
    for (uint8_t* block = mcu; block < mcu + blocks * kBlockBytes; block += kBlockBytes) {
      unroll<kBlockBytes / kVectorBytes>([&](auto i)
                                             HR_LAMBDA { store(block + i * kVectorBytes, zero); });
    }
  }
}

}  // namespace headrace::jpeg::HR_TARGET
