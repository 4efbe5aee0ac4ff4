// Turns one sample's step into descriptors and launches. See runtime/offload.h.
#pragma once

#include "cuda/staging.h"

namespace headrace::cuda {

// describe_pass.cpp
void describe_convert(Staging& staging, At at, const Tensor& in, const Tensor& out,
                      const kernels::Store& store);
void describe_resample(Staging& staging, At at, const Tensor& in, const Tensor& out,
                       const kernels::Resampling& how, const kernels::Store& store, Arena& arena);

// describe_jpeg.cpp
Status describe_jpeg(Staging& staging, At at, Bytes file, const jpeg::Request& request,
                     Arena& arena, Tensor* window, Bytes& new_index, jpeg::Timing* timing);

}  // namespace headrace::cuda
