// Reads a window of an array in a file, without taking the GIL back after each piece.
#include <algorithm>

#include "bindings/casts.h"
#include "bindings/gil.h"
#include "runtime/files.h"

namespace headrace::bindings {
namespace {

using Offsets = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Fills `out` with the rows of each piece. `pieces` are places in the file, and `rows` ascending
// places in a piece. Gives 0, an error number, or -1 if the file ends early.
int read_rows(int file, const Offsets& pieces, const Offsets& rows, nb::handle out) {
  const Borrowed memory(out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
  const std::span starts(rows.data(), rows.size());
  if (pieces.size() == 0 || starts.empty() || starts[0] != 0 || !std::ranges::is_sorted(starts)) {
    throw nb::value_error("the rows of a window");
  }
  const size_t row_bytes = memory.bytes().size() / pieces.size() / starts.size();
  uint8_t* to = memory.bytes().data();
  const WithoutGil released;
  std::vector<uint8_t> scratch(starts.size() > 1 ? starts.back() + row_bytes : 0);
  for (const int64_t piece : std::span(pieces.data(), pieces.size())) {
    const std::span<uint8_t> into = scratch.empty() ? std::span(to, row_bytes) : scratch;
    if (const int error = runtime::read_all(file, piece, into)) return error;
    for (const int64_t start : starts) {
      if (!scratch.empty()) std::copy_n(scratch.data() + start, row_bytes, to);
      to += row_bytes;
    }
  }
  return 0;
}

}  // namespace

void bind_windows(nb::module_& module) { module.def("read_rows", read_rows); }

}  // namespace headrace::bindings
