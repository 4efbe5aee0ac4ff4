// The wire format of Protocol Buffers.
#pragma once

#include "records/parser.h"

namespace headrace::records {

enum class Wire : uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

struct Entry {
  uint64_t number = 0;
  Wire wire = Wire::varint;
  uint64_t value = 0;  // of a varint
  Bytes bytes;         // of any other

  bool is(uint64_t wanted, Wire kind = Wire::sized) const {
    return number == wanted && wire == kind;
  }
};

// These take from the front of `rest`, and return false if it is malformed.
inline bool take_varint(Bytes& rest, uint64_t& value) {
  value = 0;
  for (size_t i = 0; i < rest.size() && i < 10; ++i) {
    value |= static_cast<uint64_t>(rest[i] & 0x7F) << (7 * i);
    if (rest[i] < 0x80) {
      rest = rest.subspan(i + 1);
      return true;
    }
  }
  return false;
}

inline bool take_entry(Bytes& rest, Entry& entry) {
  uint64_t tag = 0, size = 0;
  if (!take_varint(rest, tag) || tag < 8) return false;
  entry.number = tag >> 3;
  entry.wire = static_cast<Wire>(tag & 7);
  if (entry.wire == Wire::varint) return take_varint(rest, entry.value);
  if (entry.wire == Wire::fixed32 || entry.wire == Wire::fixed64) {
    size = entry.wire == Wire::fixed32 ? 4 : 8;
  } else if (entry.wire != Wire::sized || !take_varint(rest, size)) {
    return false;
  }
  if (size > rest.size()) return false;
  entry.bytes = rest.first(size);
  rest = rest.subspan(size);
  return true;
}

// Calls `visit` with each entry. False if the message is malformed, or `visit` returns false.
template <class Visit>
bool each_entry(Bytes message, Visit&& visit) {
  while (!message.empty()) {
    if (Entry entry; !take_entry(message, entry) || !visit(entry)) return false;
  }
  return true;
}

// A repeated field may come packed, a value at a time, or both.
template <class T>
bool add_integers(const Entry& entry, Field& to) {
  if (entry.wire == Wire::varint) to.push(static_cast<T>(entry.value));
  if (entry.wire != Wire::sized) return entry.wire == Wire::varint;
  size_t at = to.made.size(), count = 0;
  for (const uint8_t byte : entry.bytes) count += byte < 0x80;
  to.made.resize(at + count * sizeof(T));
  for (Bytes rest = entry.bytes; !rest.empty(); at += sizeof(T)) {
    uint64_t value = 0;
    if (!take_varint(rest, value)) return false;
    std::memcpy(to.made.data() + at, &value, sizeof(T));
  }
  return true;
}

inline bool add_floats(const Entry& entry, Field& to) {
  to.append(entry.bytes);
  return entry.wire == Wire::fixed32 || (entry.wire == Wire::sized && entry.bytes.size() % 4 == 0);
}

}  // namespace headrace::records
