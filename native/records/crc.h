// CRC-32C (Castagnoli).
#pragma once

#include "core/target.h"
#include "core/tensor.h"

namespace headrace::records {

HR_PER_TARGET(uint32_t crc32c(Bytes bytes))

// As TFRecord files store it.
inline uint32_t masked_crc(Bytes bytes) {
  const uint32_t crc = HR_DISPATCH(crc32c)(bytes);
  return ((crc >> 15) | (crc << 17)) + 0xA282EAD8;
}

}  // namespace headrace::records
