#include "jpeg/index.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace headrace::jpeg {
namespace {

constexpr uint8_t kVersion = 1;
constexpr size_t kLengthAt = 1, kSpacingAt = 5, kWidthsAt = 7, kLowestAt = 11, kEntriesAt = 17;

// An index and the 24 bytes that a cache needs to find it stay within 1.7% of the file.
constexpr size_t kBudgetPerMille = 17, kKeyBytes = 24;

constexpr uint8_t kGuessedDcBits = 6;

}  // namespace

void Index::lay_out(const Header& header, int spacing) {
  spacing_ = spacing;
  per_row_ = (header.mcu_columns + spacing - 1) / spacing;
  entries_ = static_cast<size_t>(per_row_) * header.mcu_rows;
  entry_bits_ = widths_[0] + widths_[1] + widths_[2] + widths_[3];
}

size_t Index::size() const { return kEntriesAt + (entries_ * entry_bits_ + 7) / 8; }

Bytes Index::write(const Header& header, size_t file_size, const CheckedScan& scan, Arena& arena) {
  Index index;
  const auto length = static_cast<uint32_t>(header.scan.size());
  index.widths_[0] = static_cast<uint8_t>(std::bit_width(8 * length));
  const auto for_each_point = [&](int spacing, auto visit) {
    for (int row = 0; row < header.mcu_rows; ++row) {
      for (int column = 0; column < header.mcu_columns; column += spacing) {
        visit(scan.points[row * header.mcu_columns + column]);
      }
    }
  };

  const size_t budget = file_size * kBudgetPerMille / 1000;
  const auto fits = [&](int spacing) {
    index.lay_out(header, spacing);
    return index.size() + kKeyBytes <= budget;
  };
  // The predictors' widths depend on the spacing. Starting from a guess that is seldom too high,
  // and going on with the widths last found, saves most passes over the points.
  std::fill_n(index.widths_.begin() + 1, header.info.components, kGuessedDcBits);
  for (int spacing = BlockRow::kGroup;; spacing += BlockRow::kGroup) {
    const bool widest = spacing >= header.mcu_columns;
    if (!widest && !fits(spacing)) continue;
    std::array<int16_t, kMaxComponents> lowest{}, highest{};  // the first point has zeros
    for_each_point(spacing, [&](const Point& point) {
      for (int c = 0; c < kMaxComponents; ++c) {
        lowest[c] = std::min(lowest[c], point.predictor(c));
        highest[c] = std::max(highest[c], point.predictor(c));
      }
    });
    index.lowest_ = lowest;
    for (int c = 0; c < kMaxComponents; ++c) {
      index.widths_[1 + c] =
          static_cast<uint8_t>(std::bit_width(static_cast<unsigned>(highest[c] - lowest[c])));
    }
    if (fits(spacing)) break;
    if (widest) return {};
  }

  uint8_t* const bytes = arena.allocate<uint8_t>(index.size() + sizeof(uint64_t));
  const auto spacing = static_cast<uint16_t>(index.spacing_);
  bytes[0] = kVersion;
  std::memcpy(bytes + kLengthAt, &length, sizeof(length));
  std::memcpy(bytes + kSpacingAt, &spacing, sizeof(spacing));
  std::memcpy(bytes + kWidthsAt, &index.widths_, sizeof(index.widths_));
  std::memcpy(bytes + kLowestAt, &index.lowest_, sizeof(index.lowest_));

  uint8_t* out = bytes + kEntriesAt;
  uint64_t pending = 0;
  int filled = 0;
  const auto put = [&](uint64_t value, int width) {
    pending |= value << filled;
    filled += width;
    std::memcpy(out, &pending, sizeof(pending));
    out += filled / 8;
    pending >>= filled & ~7;
    filled &= 7;
  };
  const Gap* gap = scan.clean.gaps;
  const Gap* const last_gap = gap + scan.clean.gap_count;

  for_each_point(index.spacing_, [&](const Point& point) {
    // Eight at a time without branches, since how many gaps lie between entries is unpredictable.
    for (int passed = 8; passed == 8 && last_gap - gap >= 8; gap += passed) {
      passed = 0;
      for (int i = 0; i < 8; ++i) passed += gap[i].clean <= point.bit / 8;
    }
    while (gap < last_gap && gap->clean <= point.bit / 8) ++gap;
    const uint32_t removed = gap == scan.clean.gaps ? 0 : gap[-1].raw - gap[-1].clean;
    put(point.bit + 8 * removed, index.widths_[0]);
    for (int c = 0; c < kMaxComponents; ++c)
      put(point.predictor(c) - index.lowest_[c], index.widths_[1 + c]);
  });
  return {bytes, index.size()};
}

std::optional<Index> Index::read(const Header& header, Bytes bytes) {
  if (bytes.size() < kEntriesAt || bytes[0] != kVersion) return {};
  Index index;
  uint32_t length;
  uint16_t spacing;
  std::memcpy(&length, &bytes[kLengthAt], sizeof(length));
  std::memcpy(&spacing, &bytes[kSpacingAt], sizeof(spacing));
  std::memcpy(&index.widths_, &bytes[kWidthsAt], sizeof(index.widths_));
  std::memcpy(&index.lowest_, &bytes[kLowestAt], sizeof(index.lowest_));
  if (length != header.scan.size() || spacing == 0 || spacing % BlockRow::kGroup != 0 ||
      spacing > round_up(header.mcu_columns, BlockRow::kGroup) ||
      std::ranges::max(index.widths_) > 32) {
    return {};
  }
  index.lay_out(header, spacing);
  if (index.size() != bytes.size()) return {};
  index.packed_ = bytes.subspan(kEntriesAt);
  return index;
}

Bytes Index::bytes_of(const Header& header, int row, int left, int right) const {
  const size_t size = header.scan.size(), next = entry_at(row, right - 1) + 1;
  const size_t end = next < entries_ ? std::min<size_t>(bit(next) / 8 + 1, size) : size;
  const size_t begin = std::min<size_t>(bit(entry_at(row, left)) / 8, end);
  return header.scan.subspan(begin, end - begin);
}

uint32_t Index::field(size_t at, int width) const {
  uint64_t word = 0;
  if (at / 8 + sizeof(word) <= packed_.size()) {
    std::memcpy(&word, packed_.data() + at / 8, sizeof(word));
  } else {
    std::memcpy(&word, packed_.data() + at / 8, packed_.size() - at / 8);
  }
  return static_cast<uint32_t>(word >> at % 8 & ((uint64_t{1} << width) - 1));
}

Point Index::point(size_t entry) const {
  Point point{0, bit(entry)};
  size_t at = entry * entry_bits_;
  for (int c = 0; c < kMaxComponents; ++c) {
    at += widths_[c];
    point.dc |= uint64_t{(field(at, widths_[1 + c]) + lowest_[c]) & 0xFFFF} << Point::kDcBits * c;
  }
  return point;
}

}  // namespace headrace::jpeg
