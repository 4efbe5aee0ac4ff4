#include "jpeg/jpeg.h"

#include "jpeg/indexed.h"
#include "jpeg/markers.h"
#include "jpeg/pixels.h"
#include "jpeg/stopwatch.h"

namespace headrace::jpeg {
namespace {

bool fits(int start, int extent, int size) {
  return start >= 0 && extent > 0 && extent <= size - start;
}

// Reads the headers, and then takes the request's index or checks the scan and makes one.
Status prepare(Bytes file, const Request& request, Header& header, Codes& codes, uint8_t* tables,
               Source& source, Bytes& new_index, Arena& arena, Timing* timing) {
  {
    const Stopwatch stopwatch(timing, &Timing::headers);
    if (Status status = read_header(file, header); !status.ok()) return status;
    if (!header.info.native) return {Fault::unsupported, "it is not a baseline JPEG in one scan"};
    if (!fits(request.top, request.height, header.info.height) ||
        !fits(request.left, request.width, header.info.width)) {
      return {Fault::internal, "the window to decode is not inside the image"};
    }
    if (Status status = read_codes(header, codes); !status.ok()) return status;
    source.index = Index::read(header, request.index);
  }
  if (source.index) return {};
  const Stopwatch stopwatch(timing, &Timing::scan);
  Status status = check_scan(header, codes, tables, arena, source.scan);
  if (status.ok()) new_index = Index::write(header, file.size(), source.scan, arena);
  return status;
}

}  // namespace

Status probe(Bytes file, Info& info) {
  Header header;
  Status status = read_header(file, header);
  info = header.info;
  return status;
}

Status check_complete(Bytes file) {
  Header header;
  if (Status status = read_header(file, header); !status.ok()) return status;
  for (MarkerReader reader(header.scan); reader.next();) {
    if (reader.marker == kEndOfImage) return {};
    if (reader.marker == kStartOfImage)
      return {Fault::damaged, "a second image starts within its pixel data"};
  }
  return {Fault::truncated, "it ends before its end marker"};
}

Status open(Bytes file, const Request& request, Arena& arena, Opened& opened, Timing* timing) {
  opened = {};
  Header& header = *arena.create<Header>();
  Codes& codes = *arena.allocate<Codes>(1);
  DecodeMap& map = *arena.allocate<DecodeMap>(1);
  uint8_t* const tables = arena.allocate<uint8_t>(kTableBytes);
  Source source{&header, &map, {}, {}};
  Status status =
      prepare(file, request, header, codes, tables, source, opened.index, arena, timing);
  if (!status.ok()) return status;
  const Stopwatch stopwatch(timing, &Timing::headers);
  HR_DISPATCH(build_decode_map)(codes, header.blocks, tables, map);
  opened.rows = open_window(source, request, arena, timing);
  return {};
}

Status open_indexed(Bytes file, const Request& request, Arena& arena, Indexed& indexed,
                    Timing* timing) {
  const Header& header = indexed.header;
  Source source{&header, nullptr, {}, {}};
  Status status =
      prepare(file, request, indexed.header, indexed.codes, arena.allocate<uint8_t>(kTableBytes),
              source, indexed.to_keep, arena, timing);
  if (!status.ok()) return status;
  if (!source.index) source.index = Index::read(header, indexed.to_keep);
  if (!source.index) {  // the file is too small to afford one for keeping
    constexpr size_t kAnySize = size_t{1} << 48;
    source.index = Index::read(header, Index::write(header, kAnySize, source.scan, arena));
  }
  if (!source.index) return {Fault::internal, "its index cannot be read back"};
  indexed.index = *source.index;
  return {};
}

}  // namespace headrace::jpeg
