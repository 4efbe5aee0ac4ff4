// The baseline JPEG decoder. Its pixels are libjpeg-turbo's, bit for bit, and it trusts no byte.
//
// One quick pass over the whole scan checks it and notes where runs of blocks begin: the entropy
// index. The window's runs are then decoded from those points, several at once.
#pragma once

#include <cstdint>

#include "core/arena.h"
#include "core/rows.h"
#include "core/status.h"
#include "core/tensor.h"

namespace headrace::jpeg {

struct Info {
  int height = 0;  // as stored, before any EXIF rotation
  int width = 0;
  int components = 0;
  int precision = 0;
  int orientation = 1;  // EXIF, 1 to 8
  bool native = false;  // open() takes it; otherwise it is for a library
};

inline bool has_signature(Bytes file) {
  return file.size() >= 2 && file[0] == 0xFF && file[1] == 0xD8;
}

// Reads the headers of a JPEG of any kind, and refuses a size that the data cannot hold.
Status probe(Bytes file, Info& info);

// For files that go to a library, which would fill in a missing end without a word.
Status check_complete(Bytes file);

// The values are those of `types.DALIImageType`.
enum class Colour : uint8_t { rgb, bgr, grey, ycbcr };

struct Request {
  int top = 0;  // a window that is not empty, inside the stored image
  int left = 0;
  int height = 0;
  int width = 0;
  Colour colour = Colour::rgb;
  // From an earlier open() of the same bytes, or empty. One that does not fit is ignored, and no
  // content makes the decoder leave its buffers.
  Bytes index;
};

// Nanoseconds, added to by a decoder that is given one.
struct Timing {
  int64_t headers = 0;  // markers and tables
  int64_t scan = 0;     // the pass that builds the index
  int64_t entropy = 0;
  int64_t idct = 0;
  int64_t colour = 0;  // upsampling and conversion
};

struct Opened {
  RowSource* rows = nullptr;  // the window; row 0 is its top
  Bytes index;                // to keep for next time; empty if the request's was used
};

// A truncated or damaged scan fails here whatever the window. All results live in `arena`, and
// `file` must outlast them. Nothing outside `file` is read.
Status open(Bytes file, const Request& request, Arena& arena, Opened& opened,
            Timing* timing = nullptr);

}  // namespace headrace::jpeg
