#include "jpeg/jpeg.h"

#include "jpeg/markers.h"
#include "jpeg/pixels.h"
#include "jpeg/stopwatch.h"

namespace headrace::jpeg {
namespace {

bool fits(int start, int extent, int size) {
  return start >= 0 && extent > 0 && extent <= size - start;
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
  if (!source.index) {
    const Stopwatch stopwatch(timing, &Timing::scan);
    if (Status status = check_scan(header, codes, tables, arena, source.scan); !status.ok())
      return status;
    opened.index = Index::write(header, file.size(), source.scan, arena);
  }
  const Stopwatch stopwatch(timing, &Timing::headers);
  HR_DISPATCH(build_decode_map)(codes, header.blocks, tables, map);
  opened.rows = open_window(source, request, arena, timing);
  return {};
}

}  // namespace headrace::jpeg
