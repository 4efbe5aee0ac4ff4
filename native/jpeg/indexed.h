// A file made ready for a decoder that runs elsewhere, and starts from index entries alone.
#pragma once

#include "jpeg/index.h"

namespace headrace::jpeg {

struct Indexed {
  Header header;
  Codes codes;
  Index index;
  Bytes to_keep;  // as `Opened::index`
};

// Checks all that open() does, and decodes nothing.
Status open_indexed(Bytes file, const Request& request, Arena& arena, Indexed& indexed,
                    Timing* timing);

}  // namespace headrace::jpeg
