// The outcome of work on one sample. Bad input is reported with it, never thrown.
#pragma once

#include <cstdint>
#include <string>

namespace headrace {

enum class Fault : uint8_t {
  none,
  missing,      // no such file
  unreadable,   // the system refused or failed the read
  empty,        // zero bytes
  truncated,    // the data ends early
  damaged,      // the data contradicts its format
  unsupported,  // not a format, or a form of it, that we read
  too_large,    // past a stated limit, or past the memory at hand
  internal,     // our own mistake
  reported,     // by a kernel on the GPU; the detail is its number, and then its values
  invalid,      // a value that an operator cannot take; the detail is the whole explanation
};

struct [[nodiscard]] Status {
  Fault fault = Fault::none;
  // Completes "the file is truncated: ...". Lower case, no full stop.
  std::string detail;

  bool ok() const { return fault == Fault::none; }
};

}  // namespace headrace
