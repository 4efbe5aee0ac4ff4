// Any bytes as a stored JPEG index, searched for every key that it may hold.
#include "runtime/index_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

using namespace headrace;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int descriptor = memfd_create("index", 0);
  static Arena arena;
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, data, size, 0) < 0) std::abort();
  const auto file = runtime::IndexFile::open("/proc/self/fd/" + std::to_string(descriptor));
  for (size_t at = size; file && at >= 16 && at + 256 > size; at -= 8) {
    Hash key;
    std::memcpy(&key.low, data + at - 16, sizeof(key.low));
    arena.reset();
    if (file->find(key, arena).size() > size) std::abort();
  }
  return 0;
}
