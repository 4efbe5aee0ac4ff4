// A JPEG's window on the GPU, which gets the window's compressed bytes and their index entries.
#include <algorithm>

#include "cuda/describe.h"
#include "descriptors/jpeg.h"
#include "jpeg/coverage.h"
#include "jpeg/indexed.h"

namespace headrace::cuda {
namespace {

using jpeg::Area;
using jpeg::Header;

constexpr size_t kReadAhead = 8;

// One range of bytes for each row of MCUs, and a segment for each entry in it.
void send_segments(Staging& staging, const Header& header, const jpeg::Index& index, Area area,
                   Arena& arena, hr::Jpeg& out) {
  const int spacing = index.spacing(), first_column = area.left - area.left % spacing;
  const int rows = area.bottom - area.top, in_row = (area.right - first_column - 1) / spacing + 1;
  auto* const ranges = arena.allocate<Bytes>(rows);
  size_t total = 0;
  for (int i = 0; i < rows; ++i) {
    ranges[i] = index.bytes_of(header, area.top + i, first_column, area.right);
    total += ranges[i].size();
  }
  require(total <= UINT32_MAX - kReadAhead, "the index's ranges");
  const Staged<uint8_t> bytes = staging.outgoing<uint8_t>(total + kReadAhead);
  const Staged<hr::Segment> segments = staging.outgoing<hr::Segment>(rows * in_row);
  std::fill_n(bytes.host + total, kReadAhead, 0);

  hr::Segment* segment = segments.host;
  uint32_t begin = 0;
  for (int i = 0; i < rows; ++i) {
    const Bytes range = ranges[i];
    std::ranges::copy(range, bytes.host + begin);
    const int64_t skipped = range.data() - header.scan.data(), size = std::ssize(range);
    const int row = area.top + i, interval = header.restart_interval;
    for (int column = first_column; column < area.right; column += spacing) {
      const jpeg::Point point = index.point(index.entry_at(row, column));
      const int left = std::max(column, area.left), mcu = row * header.mcu_columns + column;
      *segment++ = {
          .begin =
              begin + static_cast<uint32_t>(std::clamp<int64_t>(point.bit / 8 - skipped, 0, size)),
          .end = begin + static_cast<uint32_t>(size),
          .first = static_cast<uint32_t>(i * out.columns + left - area.left),
          .skipped = static_cast<uint16_t>(left - column),
          .kept = static_cast<uint16_t>(std::min(column + spacing, area.right) - left),
          .before_restart = static_cast<uint16_t>(interval == 0 ? 0 : interval - mcu % interval),
          .dc = {point.predictor(0), point.predictor(1), point.predictor(2)},
          .bit = static_cast<uint8_t>(point.bit % 8)};
    }
    begin += size;
  }
  out.bytes = bytes.device;
  out.segments = segments.device;
  out.segment_count = rows * in_row;
}

void describe_codes(const Header& header, const jpeg::Codes& codes, hr::Jpeg& out) {
  out.restart_interval = header.restart_interval;
  out.blocks = header.blocks;
  for (int block = 0; block < header.blocks; ++block) {
    out.owners |= uint32_t{header.owner[block]} << 2 * block;
    out.pairs |= uint32_t{codes.pair_of_block[block]} << 2 * block;
  }
  out.code_count = 2 * codes.pairs;
  for (int i = 0; i < out.code_count; ++i) {
    const jpeg::Code& code = i % 2 == 0 ? codes.dc[i / 2] : codes.ac[i / 2];
    std::ranges::copy(code.limit, out.codes[i].limit);
    std::ranges::copy(code.offset, out.codes[i].offset);
    std::copy_n(code.symbol, code.count, out.codes[i].symbol);
  }
}

hr::Plane plane_of(Staging& staging, const Header& header, const jpeg::Coverage& coverage, int c) {
  const jpeg::Component& component = header.component[c];
  const jpeg::Scaling& scaling = coverage.scaling[c];
  const Area area = coverage.area;
  const int columns = (area.right - area.left) * component.across;
  const int rows = (area.bottom - area.top) * component.down;
  hr::Plane plane{
      .samples = staging.scratch(size_t{64} * rows * columns),
      .pitch = 8 * columns,
      .top = 8 * component.down * area.top,
      .left = 8 * component.across * area.left,
      .height = scaling.height,
      .width = scaling.width,
      .across = component.across,
      .down = component.down,
      .first_block = static_cast<int>(std::ranges::find(header.owner, c) - header.owner.begin()),
      .blocks = rows * columns,
      .scale_across = scaling.across,
      .scale_down = scaling.down,
      .smooth_across = scaling.smooth_across,
      .smooth_down = scaling.smooth_down,
      .quantiser = {}};
  const Bytes steps = component.quantiser;
  for (size_t i = 0; i < 64; ++i) {
    plane.quantiser[i] =
        static_cast<int16_t>(steps.size() > 64 ? steps[2 * i] << 8 | steps[2 * i + 1] : steps[i]);
  }
  return plane;
}

}  // namespace

Status describe_jpeg(Staging& staging, At at, Bytes file, const jpeg::Request& request,
                     Arena& arena, Tensor* window, Bytes& new_index, jpeg::Timing* timing) {
  jpeg::Indexed& indexed = *arena.create<jpeg::Indexed>();
  Status status = jpeg::open_indexed(file, request, arena, indexed, timing);
  new_index = indexed.to_keep;
  if (!status.ok() || window == nullptr) return status;
  const Header& header = indexed.header;
  const jpeg::Coverage coverage(header, request);
  const Area area = coverage.area;

  hr::Jpeg& out = *arena.create<hr::Jpeg>();
  out.columns = area.right - area.left;
  describe_codes(header, indexed.codes, out);
  send_segments(staging, header, indexed.index, area, arena, out);
  const size_t mcus = static_cast<size_t>(area.bottom - area.top) * out.columns;
  out.coefficients = reinterpret_cast<int16_t*>(staging.scratch(mcus * header.blocks * 128));
  out.components = coverage.components;
  int64_t blocks = 0;
  for (int c = 0; c < out.components; ++c) {
    out.planes[c] = plane_of(staging, header, coverage, c);
    blocks += out.planes[c].blocks;
  }

  out.top = request.top;
  out.left = request.left;
  out.height = request.height;
  out.width = request.width;
  out.pitch = (request.width + 3) / 4 * 4;
  out.colour = static_cast<hr::Jpeg::Colour>(request.colour);
  out.ycc = out.components == 3 && !header.rgb;
  const int64_t channels = request.colour == jpeg::Colour::grey ? 1 : 3;
  const int64_t plane = int64_t{out.pitch} * out.height;
  out.pixels = staging.scratch(channels * plane);
  *window = {out.pixels, DType::u8, 3, {out.height, out.width, channels}, {out.pitch, 1, plane}};

  const hr::Jpeg* const descriptor = staging.send(&out);
  for (const auto& [kernel, threads] :
       {std::pair{Builtin::jpeg_entropy, int64_t{out.segment_count}},
        {Builtin::jpeg_idct, blocks},
        {Builtin::jpeg_colour, (plane + 7) / 8}}) {
    staging.add(at, staging.gpu().builtin(kernel), descriptor, threads);
    ++at.turn;
  }
  return {};
}

}  // namespace headrace::cuda
