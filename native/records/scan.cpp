#include "records/scan.h"

#include <algorithm>

#include "records/crc.h"
#include "records/formats.h"

namespace headrace::records {

void Scan::feed(Bytes block) {
  const int64_t start = position;
  while (position < size &&
         std::ssize(block) - (position - start) >= std::min(needed, size - position)) {
    const Bytes rest = block.subspan(position - start);
    const int64_t moved = step(rest.first(std::min(std::ssize(rest), size - position)));
    if (moved > 0) needed = kTarBlock;
    position += moved;
  }
}

void Scan::add(int64_t offset, int64_t length) {
  offsets.push_back(offset);
  sizes.push_back(length);
}

bool Scan::lose() {
  if (lost_) return false;
  add(position, -1);
  return lost_ = true;
}

int64_t TfRecordScan::step(Bytes rest) {
  if (rest.size() >= 16) {
    const auto length = little<uint64_t>(rest.data());
    if (length <= static_cast<uint64_t>(size - position - 16) &&
        little<uint32_t>(&rest[8]) == masked_crc(rest.first(8))) {
      lost_ = false;
      add(position, static_cast<int64_t>(length) + 16);
      return sizes.back();
    }
  }
  lose();
  return 1;
}

int64_t RecordIoScan::step(Bytes rest) {
  if (rest.size() >= 8 && little<uint32_t>(rest.data()) == kRecordIoMagic) {
    const auto word = little<uint32_t>(&rest[4]);
    const int64_t place = word >> 29, length = 8 + (word & 0x1FFFFFFF);
    if (length <= size - position && (place < 2 || (place < 4 && open_))) {
      if (place < 2) add(position, 0);
      lost_ = false;
      open_ = place == 1 || place == 2;
      const int64_t padded = std::min((length + 3) / 4 * 4, size - position);
      sizes.back() += padded;
      return padded;
    }
  }
  // What went wrong may be the last record's length, which would give a part of it as the whole.
  const bool begins = rest.size() < 4 || little<uint32_t>(rest.data()) == kRecordIoMagic;
  if (!lost_ && !sizes.empty() && (open_ || !begins)) {
    sizes.back() = -1;
    if (open_) lost_ = true;
  }
  open_ = false;
  lose();
  return 4;
}

}  // namespace headrace::records
