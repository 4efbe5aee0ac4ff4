// A job's work on a CUDA device.
#pragma once

#include "cuda/gpu.h"
#include "runtime/offload.h"

namespace headrace::cuda {

// `names` are those of the steps, for NVTX, or none.
std::shared_ptr<runtime::Offload> make_offload(Gpu& gpu, size_t rows,
                                               std::vector<std::string> names);

}  // namespace headrace::cuda
