#include "jpeg/header.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>

#include "jpeg/markers.h"

namespace headrace::jpeg {
namespace {

using namespace std::string_view_literals;

// Bit positions in a scan are held in 32 bits.
constexpr size_t kMaxNativeBytes = size_t{1} << 28;
// Arithmetic coding can put a flat image of any size in a few bytes, so no bound on it is sound.
// Past this size it is held to the bound for progressive files all the same.
constexpr int64_t kMaxUncheckedPixels = int64_t{1} << 26;

// The tables of T.81 annex K.3, as the body of a DHT segment. Motion JPEG frames leave them out.
constexpr uint8_t kTypicalTables[] = {
    0x00, 0x00, 0x01, 0x05, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0A, 0x0B, 0x10, 0x00, 0x02,
    0x01, 0x03, 0x03, 0x02, 0x04, 0x03, 0x05, 0x05, 0x04, 0x04, 0x00, 0x00, 0x01, 0x7D, 0x01, 0x02,
    0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51, 0x61, 0x07, 0x22, 0x71,
    0x14, 0x32, 0x81, 0x91, 0xA1, 0x08, 0x23, 0x42, 0xB1, 0xC1, 0x15, 0x52, 0xD1, 0xF0, 0x24, 0x33,
    0x62, 0x72, 0x82, 0x09, 0x0A, 0x16, 0x17, 0x18, 0x19, 0x1A, 0x25, 0x26, 0x27, 0x28, 0x29, 0x2A,
    0x34, 0x35, 0x36, 0x37, 0x38, 0x39, 0x3A, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0x4A, 0x53,
    0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5A, 0x63, 0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0x6A, 0x73,
    0x74, 0x75, 0x76, 0x77, 0x78, 0x79, 0x7A, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8A, 0x92,
    0x93, 0x94, 0x95, 0x96, 0x97, 0x98, 0x99, 0x9A, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7, 0xA8, 0xA9,
    0xAA, 0xB2, 0xB3, 0xB4, 0xB5, 0xB6, 0xB7, 0xB8, 0xB9, 0xBA, 0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xC7,
    0xC8, 0xC9, 0xCA, 0xD2, 0xD3, 0xD4, 0xD5, 0xD6, 0xD7, 0xD8, 0xD9, 0xDA, 0xE1, 0xE2, 0xE3, 0xE4,
    0xE5, 0xE6, 0xE7, 0xE8, 0xE9, 0xEA, 0xF1, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8, 0xF9, 0xFA,
    0x01, 0x00, 0x03, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0A, 0x0B, 0x11, 0x00, 0x02,
    0x01, 0x02, 0x04, 0x04, 0x03, 0x04, 0x07, 0x05, 0x04, 0x04, 0x00, 0x01, 0x02, 0x77, 0x00, 0x01,
    0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61, 0x71, 0x13, 0x22,
    0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33, 0x52, 0xF0, 0x15, 0x62,
    0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1, 0x17, 0x18, 0x19, 0x1A, 0x26, 0x27, 0x28,
    0x29, 0x2A, 0x35, 0x36, 0x37, 0x38, 0x39, 0x3A, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0x4A,
    0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5A, 0x63, 0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0x6A,
    0x73, 0x74, 0x75, 0x76, 0x77, 0x78, 0x79, 0x7A, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89,
    0x8A, 0x92, 0x93, 0x94, 0x95, 0x96, 0x97, 0x98, 0x99, 0x9A, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7,
    0xA8, 0xA9, 0xAA, 0xB2, 0xB3, 0xB4, 0xB5, 0xB6, 0xB7, 0xB8, 0xB9, 0xBA, 0xC2, 0xC3, 0xC4, 0xC5,
    0xC6, 0xC7, 0xC8, 0xC9, 0xCA, 0xD2, 0xD3, 0xD4, 0xD5, 0xD6, 0xD7, 0xD8, 0xD9, 0xDA, 0xE2, 0xE3,
    0xE4, 0xE5, 0xE6, 0xE7, 0xE8, 0xE9, 0xEA, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8, 0xF9, 0xFA};

Status damaged(std::string detail) { return {Fault::damaged, std::move(detail)}; }

bool starts_with(Bytes body, std::string_view text) {
  return body.size() >= text.size() && std::memcmp(body.data(), text.data(), text.size()) == 0;
}

// 0 where the TIFF structure holds no valid orientation.
int read_orientation(Bytes tiff) {
  const bool little = starts_with(tiff, "II*\0"sv);
  if (!little && !starts_with(tiff, "MM\0*"sv)) return 0;
  const auto read = [&](uint64_t at, int size) {
    uint32_t value = 0;
    if (at + size > tiff.size()) return value;
    for (int i = 0; i < size; ++i) value = value << 8 | tiff[at + (little ? size - 1 - i : i)];
    return value;
  };
  constexpr uint32_t kOrientationTag = 0x112, kShort = 3, kLong = 4;
  const uint64_t directory = read(4, 4);
  uint64_t entry = directory + 2;
  for (uint32_t left = read(directory, 2); left > 0 && entry + 12 <= tiff.size(); --left) {
    if (read(entry, 2) == kOrientationTag) {
      const uint32_t type = read(entry + 2, 2);
      const uint32_t value = read(entry + 8, type == kLong ? 4 : 2);
      return (type == kShort || type == kLong) && value <= 8 ? static_cast<int>(value) : 0;
    }
    entry += 12;
  }
  return 0;
}

class HeaderReader {
 public:
  HeaderReader(Bytes file, Header& header) : file_(file), header_(header), info_(header.info) {}

  Status read() {
    MarkerReader reader(file_.subspan(2));
    while (reader.next()) {
      if (reader.marker == kStartOfScan) return read_scan(reader);
      if (Status status = read_segment(reader.marker, reader.body); !status.ok()) return status;
    }
    return {Fault::truncated, "it ends within its headers"};
  }

 private:
  using HuffmanSlots = std::array<std::array<Bytes, 4>, 2>;  // DC, then AC

  Status read_segment(uint8_t marker, Bytes body) {
    switch (marker) {
      case kStartOfImage:
        return damaged("a second image starts within its headers");
      case kEndOfImage:
        return damaged("it has an end marker before any pixel data");
      case kHuffmanTables:
        return read_huffman_tables(body, huffman_);
      case kQuantisers:
        return read_quantisers(body);
      case kRestartInterval:
        if (body.size() != 2) return damaged("its restart interval has the wrong length");
        header_.restart_interval = big_endian16(body.data());
        break;
      case kJfif:
        jfif_ |= body.size() >= 14 && starts_with(body, "JFIF\0"sv);
        break;
      case kExif:
        if (orientation_ == 0 && starts_with(body, "Exif\0\0"sv)) {
          orientation_ = read_orientation(body.subspan(6));
        }
        break;
      case kAdobe:
        if (body.size() >= 12 && starts_with(body, "Adobe")) adobe_transform_ = body[11];
        break;
      case kJpegLsFrame:
        return {Fault::unsupported, "it is JPEG-LS"};
      case kReservedFrame:
      case kArithmeticTables:
        break;
      default:
        if ((marker & 0xF0) == kBaselineFrame) return read_frame(marker, body);
    }
    return {};
  }

  static Status read_huffman_tables(Bytes body, HuffmanSlots& slots) {
    while (!body.empty()) {
      if (body.size() < 17 || (body[0] & ~0x13) != 0) return damaged("a Huffman table is invalid");
      const size_t symbols = std::accumulate(&body[1], &body[1] + 16, size_t{0});
      if (symbols > 256 || 17 + symbols > body.size()) return damaged("a Huffman table is invalid");
      slots[body[0] >> 4][body[0] & 3] = body.subspan(1, 16 + symbols);
      body = body.subspan(17 + symbols);
    }
    return {};
  }

  Status read_quantisers(Bytes body) {
    while (!body.empty()) {
      const size_t size = body[0] >> 4 ? 128 : 64;
      if ((body[0] & 15) > 3 || 1 + size > body.size()) {
        return damaged("a quantisation table is invalid");
      }
      quantisers_[body[0] & 3] = body.subspan(1, size);
      body = body.subspan(1 + size);
    }
    return {};
  }

  Status read_frame(uint8_t marker, Bytes body) {
    if (frame_marker_ != 0) return damaged("it has two frame headers");
    if (marker & 4) return {Fault::unsupported, "it is a hierarchical JPEG"};
    if (body.size() < 9 || body.size() != 6 + 3 * size_t{body[5]}) {
      return damaged("its frame header has the wrong length");
    }
    frame_marker_ = marker;
    info_.precision = body[0];
    info_.height = big_endian16(&body[1]);
    info_.width = big_endian16(&body[3]);
    info_.components = body[5];
    frame_components_ = body.subspan(6);
    const int bits = info_.precision;
    if (lossless() ? bits < 2 || bits > 16 : bits != 8 && bits != 12) {
      return damaged("its header claims " + std::to_string(bits) + " bits a sample");
    }
    for (int c = 0; c < info_.components; ++c) {
      const Component component = frame_component(c);
      if (std::min(component.across, component.down) < 1 ||
          std::max(component.across, component.down) > 4) {
        return damaged("a sampling factor is not between 1 and 4");
      }
      most_across_ = std::max(most_across_, component.across);
      most_down_ = std::max(most_down_, component.down);
    }
    return {};
  }

  Component frame_component(int c) const {
    Component component;
    component.id = frame_components_[3 * c];
    // A lone component's sampling factors have no effect.
    const int factors = info_.components == 1 ? 0x11 : frame_components_[3 * c + 1];
    component.across = factors >> 4;
    component.down = factors & 15;
    component.quantiser_slot = frame_components_[3 * c + 2];
    return component;
  }

  Status read_scan(MarkerReader reader) {
    const Bytes body = reader.body;
    if (frame_marker_ == 0) return damaged("its pixel data comes before any frame header");
    if (body.size() < 6 || body.size() != 4 + 2 * size_t{body[0]}) {
      return damaged("its scan header has the wrong length");
    }
    header_.scan = reader.rest();
    info_.orientation = std::max(orientation_, 1);
    if (info_.height == 0) {  // then a marker after the first scan gives it
      if (!reader.next()) return {Fault::truncated, "it ends before it gives its height"};
      if (reader.marker == kLineCount && reader.body.size() == 2) {
        info_.height = big_endian16(reader.body.data());
      }
    }
    if (info_.height == 0 || info_.width == 0) return damaged("its header gives a size of zero");
    if (Status status = check_size(); !status.ok()) return status;
    info_.native = is_native(body);
    return info_.native ? lay_out(body) : Status{};
  }

  // A sequential block takes two codes at least, a progressive block or a lossless sample one.
  Status check_size() const {
    const bool arithmetic = frame_marker_ & 8;
    if (arithmetic && int64_t{info_.height} * info_.width <= kMaxUncheckedPixels) return {};
    const int unit = lossless() ? 1 : 8;
    uint64_t units = 0;
    for (int c = 0; c < info_.components; ++c) {
      const Component component = frame_component(c);
      units +=
          static_cast<uint64_t>(divide_up(info_.width * component.across, most_across_ * unit)) *
          divide_up(info_.height * component.down, most_down_ * unit);
    }
    if (units * (frame_marker_ <= kExtendedFrame ? 2 : 1) <= 8 * header_.scan.size()) return {};
    const bool has_end = big_endian16(&file_[file_.size() - 2]) == (0xFF00 | kEndOfImage);
    return {arithmetic ? Fault::too_large
            : has_end  ? Fault::damaged
                       : Fault::truncated,
            "its header claims " + std::to_string(info_.height) + "x" +
                std::to_string(info_.width) + " pixels (height x width), too many for its " +
                std::to_string(header_.scan.size()) + " bytes of pixel data"};
  }

  bool is_native(Bytes scan) const {
    const int count = info_.components;
    if (frame_marker_ > kExtendedFrame || info_.precision != 8 || (count != 1 && count != 3) ||
        scan[0] != count || file_.size() > kMaxNativeBytes) {
      return false;
    }
    int blocks = 0;
    for (int c = 0; c < count; ++c) {
      const Component component = frame_component(c);
      if (scan[1 + 2 * c] != component.id) return false;
      if (most_across_ % component.across != 0 || most_down_ % component.down != 0) return false;
      blocks += component.across * component.down;
    }
    return blocks <= kMaxBlocks;
  }

  Status lay_out(Bytes scan) {
    for (int c = 0; c < info_.components; ++c) {
      Component& component = header_.component[c] = frame_component(c);
      if (component.quantiser_slot < 4) component.quantiser = quantisers_[component.quantiser_slot];
      if (component.quantiser.empty()) return damaged("a quantisation table is missing");
      component.dc_table = huffman_table(0, scan[2 + 2 * c] >> 4);
      component.ac_table = huffman_table(1, scan[2 + 2 * c] & 15);
      if (component.dc_table.empty() || component.ac_table.empty()) {
        return damaged("a Huffman table is missing");
      }
      for (int i = 0; i < component.across * component.down; ++i) {
        header_.owner[header_.blocks++] = static_cast<uint8_t>(c);
      }
    }
    header_.mcu_width = 8 * most_across_;
    header_.mcu_height = 8 * most_down_;
    header_.mcu_columns = divide_up(info_.width, header_.mcu_width);
    header_.mcu_rows = divide_up(info_.height, header_.mcu_height);
    const auto& [first, second, third] = header_.component;
    const bool named_rgb = first.id == 'R' && second.id == 'G' && third.id == 'B';
    header_.rgb = info_.components == 3 && !jfif_ &&
                  (adobe_transform_ >= 0 ? adobe_transform_ == 0 : named_rgb);
    return {};
  }

  Bytes huffman_table(int kind, int slot) const {
    if (slot > 3) return {};
    if (!huffman_[kind][slot].empty()) return huffman_[kind][slot];
    HuffmanSlots typical;
    return read_huffman_tables(kTypicalTables, typical).ok() ? typical[kind][slot] : Bytes{};
  }

  bool lossless() const { return (frame_marker_ & 3) == 3; }

  Bytes file_;
  Header& header_;
  Info& info_;
  uint8_t frame_marker_ = 0;
  Bytes frame_components_;
  int most_across_ = 1;
  int most_down_ = 1;
  HuffmanSlots huffman_;
  std::array<Bytes, 4> quantisers_;
  bool jfif_ = false;
  int adobe_transform_ = -1;
  int orientation_ = 0;
};

}  // namespace

Status read_header(Bytes file, Header& header) {
  if (file.empty()) return {Fault::empty, "it has no bytes"};
  if (file.size() == 1 && file[0] == 0xFF) return {Fault::truncated, "it ends within its headers"};
  if (!has_signature(file)) return {Fault::unsupported, "it is not a JPEG"};
  return HeaderReader(file, header).read();
}

}  // namespace headrace::jpeg
