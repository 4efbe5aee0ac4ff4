// A scan that has been checked from end to end.
#pragma once

#include "core/arena.h"
#include "core/status.h"
#include "jpeg/stages.h"

namespace headrace::jpeg {

struct CheckedScan {
  CleanScan clean;
  Point* points = nullptr;  // of every MCU, in `clean`
};

// `tables` is kTableBytes of scratch memory.
Status check_scan(const Header& header, const Codes& codes, uint8_t* tables, Arena& arena,
                  CheckedScan& scan);

}  // namespace headrace::jpeg
