// Reads parts of open files.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <span>

namespace headrace::runtime {

inline constexpr int kEndedEarly = -1;

// Fills `into`. Gives 0, an error number, or kEndedEarly.
inline int read_all(int file, int64_t offset, std::span<uint8_t> into) {
  while (!into.empty()) {
    const ssize_t got = pread(file, into.data(), into.size(), offset);
    if (got == 0) return kEndedEarly;
    if (got < 0 && errno != EINTR) return errno;
    into = into.subspan(std::max<ssize_t>(got, 0));
    offset += std::max<ssize_t>(got, 0);
  }
  return 0;
}

}  // namespace headrace::runtime
