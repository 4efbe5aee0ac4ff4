// Removes stuffed bytes and restart markers, so that the Huffman loops can load bits blindly.
#include "jpeg/stages.h"
#include "jpeg/vectors.h"

namespace headrace::jpeg::HR_TARGET {

void unstuff(const uint8_t* raw, size_t size, CleanScan& scan) {
  const uint8_t* in = raw;
  const uint8_t* const end = raw + size;
  uint8_t* const data = scan.data;
  uint8_t* out = data;
  Gap* gap = scan.gaps;
  scan.restart_count = scan.restarts_in_order = 0;
  scan.ends_at_marker = false;

  while (true) {
    int plain = kVectorBytes;
    while (end - in >= kVectorBytes) {
      const U8 bytes = load<U8>(in);
      store(out, bytes);
      plain = find_ff(bytes);
      if (plain < kVectorBytes) break;
      in += kVectorBytes;
      out += kVectorBytes;
    }
    if (plain < kVectorBytes) {
      in += plain;
      out += plain;
    } else {
      while (in < end && *in != 0xFF) *out++ = *in++;
      if (in == end) break;
    }

    const uint8_t* const fill = in;
    do ++in;  // any number of fill bytes may follow
    while (in < end && HR_RARELY(*in == 0xFF));
    if (in == end) {
      *out++ = 0xFF;
      break;
    }
    const uint8_t marker = *in++;
    // Fill before a stuffed zero is damage, of which libjpeg-turbo's two loops make different
    // pixels.
    if (marker == 0 && in == fill + 2) {
      *out++ = 0xFF;
    } else if ((marker & 0xF8) == 0xD0 && scan.restart_count < scan.max_restarts) {
      scan.restarts_in_order +=
          scan.restarts_in_order == scan.restart_count && (marker & 7) == scan.restart_count % 8;
      scan.restarts[scan.restart_count++] = static_cast<uint32_t>(out - data);
    } else {
      scan.ends_at_marker = true;
      break;
    }
    if (gap != nullptr)
      *gap++ = {static_cast<uint32_t>(out - data), static_cast<uint32_t>(in - raw)};
  }

  for (int i = 0; i < kSlack; i += kVectorBytes) store(out + i, U8{});
  scan.size = static_cast<uint32_t>(out - data);
  scan.gap_count = static_cast<uint32_t>(gap - scan.gaps);
}

}  // namespace headrace::jpeg::HR_TARGET
