// The pass that checks a whole scan and finds where each MCU starts, without decoding it.
//
// Several walkers step through different parts of the scan in one loop, noting where blocks end.
// Restart markers give them places to start. Without those they start blind: Huffman codes soon
// fall into step, and a walker is trusted from the first block end on which it agrees with the
// trusted walker before it, in both position and place in the MCU.
#include "jpeg/lookup.h"

namespace headrace::jpeg::HR_TARGET {
namespace {

constexpr int kWalkers = Walk::kWalkers;
constexpr uint32_t kOverlapBits = 8 * 128;  // about what a blind start needs to fall into step
constexpr uint32_t kMinPartBytes = 512;

// A walker's state is one word, so that a step is one addition. From the bottom up: the position in
// bits, the next coefficient, the block within the MCU, and the number of the record to write. A
// record is the low half of the state at the end of a block.
constexpr int kCoefficientAt = 20, kPhaseAt = 28, kRecordAt = 32;
constexpr uint32_t kPositionMask = (1U << kCoefficientAt) - 1;
constexpr uint32_t kPlaceMask = kPositionMask | ~0U << kPhaseAt;
// A block ends with its coefficient at 64, or with kEnded added. Anything between is a fault.
constexpr uint32_t kInvalid = 127, kEnded = 128;

static_assert(8 * (kWalkers * Walk::kMaxPartBytes + 2048) < kPositionMask);

HR_INLINE uint32_t coefficient_of(uint64_t state) { return state >> kCoefficientAt & 255; }

struct SkipFormat {
  using Entry = uint32_t;  // what to add to the state

  static constexpr int kSteps = 3;  // for each refill
  static constexpr bool kHasValues = false;
  static constexpr int kMaxSpan = 7;
  static constexpr int kFirstWidth = 9, kMiddleWidth = 11, kLastWidth = 9;
  static constexpr int kMaxLength = (kPeekBits - kMiddleWidth) / (kSteps - 1);

  HR_INLINE static Entry entry(Prefix prefix, Symbol symbol, uint32_t /*bits*/, int /*value*/) {
    return (prefix.length + symbol.length + symbol.size) |
           (prefix.span + (symbol.ends_block ? kEnded : symbol.run + 1)) << kCoefficientAt;
  }
};

constexpr int kDcWidth = 9;  // of the tables that give a DC difference alone
static_assert(kMaxComponents *
                  (PairTables<SkipFormat>::kBytes + table_bytes<ValueFormat>(kDcWidth)) <=
              kTableBytes);

struct Walker {
  uint64_t state;
  uint64_t origin;  // the bit address of position 0
  uint32_t limit;   // it stops once past this position
  uint32_t unread;  // the first record that is still to be read
  int lane;

  uint32_t position() const { return state & kPositionMask; }
  uint32_t unfinished() const { return static_cast<uint32_t>(state >> kRecordAt); }
  bool stopped() const { return position() > limit; }
};

HR_INLINE uint32_t state_index(uint64_t state) {
  return static_cast<uint32_t>(state) >> kCoefficientAt;
}

HR_INLINE uint64_t take_long_symbol(const WalkMap& map, uint64_t origin, uint64_t state) {
  const Symbol symbol =
      read_symbol(code_of(map.table[state_index(state)]), peek(origin + (state & kPositionMask)));
  if (HR_RARELY(symbol.length == 0)) {
    return state + 2 + ((kInvalid - coefficient_of(state)) << kCoefficientAt);
  }
  return state + SkipFormat::entry({}, symbol, 0, 0);
}

// Returns once any walker has stopped.
template <int kCount>
__attribute__((noinline)) void advance(const WalkMap& map, uint32_t* records, Walker* walkers) {
  uint64_t state[kCount], bits[kCount];
  unroll<kCount>([&](auto i) HR_LAMBDA { state[i] = walkers[i].state; });
  const auto refill = [&](auto i) HR_LAMBDA {
    const uint32_t position = state[i] & kPositionMask;
    bits[i] = peek(walkers[i].origin + position);
    return position <= walkers[i].limit;
  };
  while (all_of<kCount>(refill)) {
    unroll<kCount * SkipFormat::kSteps>([&](auto turn) HR_LAMBDA {
      constexpr int i = turn % kCount;
      const size_t index = state_index(state[i]);
      uint64_t entry = load<uint32_t>(find_entry<uint32_t>(map.table[index], bits[i]));
      pin(entry);
      state[i] += map.change[index];
      pin(state[i]);  // keeps this addition out of the chain that waits for the entry
      state[i] += entry;
      bits[i] <<= entry & 63;
      // A zero entry holds the walker in place, so only the last step has to look for one.
      if (turn / kCount == SkipFormat::kSteps - 1 && HR_RARELY(entry == 0)) {
        state[i] = take_long_symbol(map, walkers[i].origin, state[i]);
      }
      store(records + (state[i] >> kRecordAt), static_cast<uint32_t>(state[i]));
    });
  }
  unroll<kCount>([&](auto i) HR_LAMBDA { walkers[i].state = state[i]; });
}

// What is known of one restart interval, or of a scan that has none.
struct Interval {
  uint32_t end_bit;
  int end_mcu;
  int mcu;
  int block;     // within the MCU
  uint32_t bit;  // where that block starts
  uint64_t sums;
};

class ScanWalker {
 public:
  explicit ScanWalker(Walk& walk)
      : walk_(walk), header_(*walk.header), scan_(*walk.scan), origin_(bit_address(scan_.data)) {
    build_map();
  }

  void run() {
    const uint32_t intervals = scan_.restart_count + 1;
    if (intervals >= kWalkers && scan_.size / intervals < kWalkers * Walk::kMaxPartBytes) {
      return walk_side_by_side(intervals);
    }
    for (uint32_t i = 0; i < intervals && !failed(); ++i) walk_blind(interval(i));
  }

 private:
  void build_map() {
    const Codes& codes = *walk_.codes;
    PairTables<SkipFormat> pairs[kMaxComponents];
    Table differences[kMaxComponents] = {};
    uint8_t* memory = walk_.tables;
    for (int i = 0; i < codes.pairs; ++i) {
      pairs[i].build(codes.dc[i], codes.ac[i], memory);
      differences[i] =
          TableBuilder<ValueFormat>::build(codes.dc[i], codes.ac[i], kDcWidth, 0, memory);
    }
    for (int i = 0; i < header_.blocks; ++i) {
      dc_table_[i] = differences[codes.pair_of_block[i]];
      sum_at_[i] = Point::kDcBits * header_.owner[i];
    }

    // Where all blocks are coded alike, walkers could never agree on their place in the MCU.
    const int phases = codes.pairs == 1 ? 1 : header_.blocks;
    for (int phase = 0; phase < phases; ++phase) {
      const int next = (phase + 1) % phases;
      Table* const table = walk_.map->table + 256 * phase;
      uint64_t* const change = walk_.map->change + 256 * phase;
      const auto pair = pairs[codes.pair_of_block[phase]];
      const Table next_table = pairs[codes.pair_of_block[next]].first;
      for (int k = 0; k < 64; ++k) table[k] = pair.at(k), change[k] = 0;
      for (int64_t k = 64; k < kEnded + 64; ++k) {
        table[k] = next_table;
        change[k] = (int64_t{1} << kRecordAt) + (256 * (next - phase) - k) * (1 << kCoefficientAt);
      }
    }
  }

  bool failed() const { return walk_.outcome != Walk::Outcome::complete; }
  bool wants_more(const Interval& interval) const {
    return interval.mcu < interval.end_mcu && !failed();
  }

  Interval interval(uint32_t number) const {
    const int length = header_.restart_interval ? header_.restart_interval : header_.mcus();
    const int mcu = static_cast<int>(number) * length;
    return {8 * (number < scan_.restart_count ? scan_.restarts[number] : scan_.size),
            header_.mcus() - mcu < length ? header_.mcus() : mcu + length,
            mcu,
            0,
            number == 0 ? 0 : 8 * scan_.restarts[number - 1],
            0};
  }

  void fail(const Interval& interval, Walk::Outcome outcome) {
    walk_.outcome = outcome;
    walk_.failed_mcu = interval.mcu;
  }

  uint32_t bit_of(const Walker& walker, uint32_t position) const {
    return static_cast<uint32_t>(walker.origin - origin_) + position;
  }

  Walker start(int lane, uint32_t bit) const {
    const uint32_t first = lane * Walk::kLaneRecords;
    return {uint64_t{first} << kRecordAt, origin_ + bit, 0, first, lane};
  }

  // Makes room for more records, once all finished ones have been read.
  void rewind(Walker& walker, int lane) const {
    walker.lane = lane;
    walker.unread = lane * Walk::kLaneRecords;
    walker.state = uint64_t{walker.unread} << kRecordAt | static_cast<uint32_t>(walker.state);
    walk_.records[walker.unread] = static_cast<uint32_t>(walker.state);
  }

  void rebase(Walker& walker, int lane) const {
    walker.origin += walker.position();
    walker.state -= walker.position();
    rewind(walker, lane);
  }

  void set_limit(Walker& walker, const Interval& interval, uint32_t limit) const {
    const uint32_t room = interval.end_bit - bit_of(walker, 0);
    walker.limit = limit < room ? limit : room;
  }

  void advance_some(Walker* walkers, int count) const {
    unroll<kWalkers>([&](auto i) HR_LAMBDA {
      if (count == i + 1) advance<i + 1>(*walk_.map, walk_.records, walkers);
    });
  }

  // Turns a trusted walker's records, up to `end`, into points.
  void read_records(Walker& walker, uint32_t end, Interval& interval) {
    if (!wants_more(interval)) return;
    const uint32_t* record = walk_.records + walker.unread;
    const uint32_t* const last = walk_.records + end;
    const uint32_t base = bit_of(walker, 0), end_bit = interval.end_bit;
    const uint64_t origin = origin_;
    const int blocks = header_.blocks;
    Point* point = walk_.points + interval.mcu;
    Point* const end_point = walk_.points + interval.end_mcu;
    uint32_t bit = interval.bit;
    int block = interval.block;
    uint64_t sums = interval.sums;
    uint32_t faults = 0;
    const auto read_block = [&](uint32_t word, int place) HR_LAMBDA {
      faults |= (word + (63U << kCoefficientAt)) & ~word;  // sets kEnded for 65 to 127
      sums += uint64_t{dc_difference(dc_table_[place], peek(origin + bit))} << sum_at_[place];
      bit = base + (word & kPositionMask);
    };
    while (record < last && point < end_point) {
      if (block == 0) {
        sums &= Point::kDcMask;
        point->bit = bit;
        point->dc = sums;
      }
      if (block == 0 && last - record >= blocks) {
        if (blocks == 3) {  // the usual samplings are unrolled
          unroll<3>([&](auto i) HR_LAMBDA { read_block(record[i], i); });
        } else if (blocks == 6) {
          unroll<6>([&](auto i) HR_LAMBDA { read_block(record[i], i); });
        } else {
          for (int i = 0; i < blocks; ++i) read_block(record[i], i);
        }
        record += blocks;
      } else {
        read_block(*record++, block);
        if (++block == blocks) block = 0;
      }
      if (HR_RARELY((faults & kEnded << kCoefficientAt) || bit > end_bit)) {
        interval.mcu = static_cast<int>(point - walk_.points);
        // The padding after the last whole code is not a code either.
        return fail(interval,
                    bit + 16 > end_bit ? Walk::Outcome::ends_early : Walk::Outcome::invalid_code);
      }
      point += block == 0;
    }
    walker.unread = end;
    interval.mcu = static_cast<int>(point - walk_.points);
    interval.block = block;
    interval.bit = bit;
    interval.sums = sums;
    if (interval.mcu == header_.mcus()) walk_.end_bit = bit;
  }

  HR_INLINE static uint16_t dc_difference(Table table, uint64_t bits) {
    const uint8_t* const entry = find_entry<ValueFormat::Entry>(table, bits);
    const unsigned length = entry[ValueFormat::kLengthAt];
    if (HR_RARELY(length == 0)) {
      return static_cast<uint16_t>(value_of(read_symbol(code_of(table), bits), bits));
    }
    return last_value(entry, bits, length);
  }

  // Reads all that a trusted walker has found. False if there is no point in its going on.
  bool catch_up(Walker& walker, Interval& interval) {
    read_records(walker, walker.unfinished(), interval);
    if (wants_more(interval) && bit_of(walker, walker.position()) > interval.end_bit) {
      fail(interval, Walk::Outcome::ends_early);
    }
    return wants_more(interval);
  }

  void walk_side_by_side(uint32_t count) {
    Walker walkers[kWalkers];
    Interval intervals[kWalkers];  // by lane
    uint32_t next = 0;
    const auto take_next = [&](Walker& walker, int lane) {
      intervals[lane] = interval(next++);
      walker = start(lane, intervals[lane].bit);
      set_limit(walker, intervals[lane], 8 * Walk::kMaxPartBytes);
    };
    for (int lane = 0; lane < kWalkers; ++lane) take_next(walkers[lane], lane);

    for (int active = kWalkers; active > 0 && !failed();) {
      advance_some(walkers, active);
      for (int i = active - 1; i >= 0; --i) {
        Walker& walker = walkers[i];
        if (!walker.stopped()) continue;
        if (catch_up(walker, intervals[walker.lane])) {
          rebase(walker, walker.lane);
          set_limit(walker, intervals[walker.lane], 8 * Walk::kMaxPartBytes);
        } else if (next < count) {
          take_next(walker, walker.lane);
        } else {
          walker = walkers[--active];
        }
      }
    }
  }

  void walk_blind(Interval interval) {
    Walker trusted = start(0, interval.bit);
    do {
      rebase(trusted, 0);
      const uint32_t bytes = (interval.end_bit - bit_of(trusted, 0)) / 8 + 1;
      const int count = bytes < kWalkers * kMinPartBytes ? 1 + bytes / kMinPartBytes : kWalkers;
      const uint32_t rounds = 1 + bytes / (kWalkers * Walk::kMaxPartBytes);
      const uint32_t part = 8 * (bytes / (rounds * count));

      Walker walkers[kWalkers], stopped[kWalkers];
      for (int lane = 0; lane < count; ++lane) {
        walkers[lane] = lane == 0 ? trusted : start(lane, bit_of(trusted, 0));
        walkers[lane].state += lane * part;
        set_limit(walkers[lane], interval, (lane + 1) * part + kOverlapBits);
      }
      for (int active = count; active > 0;) {
        advance_some(walkers, active);
        for (int i = active - 1; i >= 0; --i) {
          if (!walkers[i].stopped()) continue;
          stopped[walkers[i].lane] = walkers[i];
          walkers[i] = walkers[--active];
        }
      }
      trusted = stopped[0];
      for (int lane = 1; lane < count && wants_more(interval); ++lane) {
        join(trusted, stopped[lane], interval);
      }
    } while (catch_up(trusted, interval));
  }

  // Hands the trust on to `next` where the two agree, if they do before its records run out.
  void join(Walker& trusted, Walker next, Interval& interval) {
    const uint32_t* const records = walk_.records;
    const auto position = [&](uint32_t record) { return records[record] & kPositionMask; };
    while (next.unread < next.unfinished()) {
      uint32_t mine = trusted.unfinished();
      while (mine > trusted.unread && position(mine - 1) >= position(next.unread)) --mine;
      while (mine < trusted.unfinished() && next.unread < next.unfinished()) {
        if (((records[mine] ^ records[next.unread]) & kPlaceMask) == 0) {
          read_records(trusted, mine + 1, interval);
          trusted = next;
          ++trusted.unread;
          return;
        }
        ++(position(mine) < position(next.unread) ? mine : next.unread);
      }
      if (next.unread == next.unfinished() || !catch_up(trusted, interval)) return;
      rewind(trusted, trusted.lane);
      set_limit(trusted, interval, trusted.position() + kOverlapBits);
      advance_some(&trusted, 1);
    }
  }

  Walk& walk_;
  const Header& header_;
  const CleanScan& scan_;
  const uint64_t origin_;
  Table dc_table_[kMaxBlocks];
  int sum_at_[kMaxBlocks];
};

}  // namespace

void walk_scan(Walk& walk) { ScanWalker(walk).run(); }

}  // namespace headrace::jpeg::HR_TARGET
