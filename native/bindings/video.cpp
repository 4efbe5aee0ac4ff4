// The colour conversion of decoded video, which Python threads call without the GIL.
#include "kernels/video.h"
#include "bindings/gil.h"

#include <nanobind/stl/array.h>

#include <cmath>

#include "bindings/casts.h"
#include "core/call.h"

namespace headrace::bindings {
namespace {

using Image = nb::ndarray<uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

void interleave(nb::handle luma, nb::handle blue, nb::handle red, std::array<int64_t, 3> strides,
                std::array<bool, 3> form, const kernels::VideoMatrix& matrix, const Image& out) {
  const Borrowed held[] = {Borrowed(luma), Borrowed(blue), Borrowed(red)};
  const auto height = static_cast<int64_t>(out.shape(0));
  const auto width = static_cast<int64_t>(out.shape(1));
  kernels::VideoPlanes planes{{}, strides, height, width, form[0], form[1], form[2]};
  require(height > 0 && width > 0, "a video frame's size");
  for (int c = 0; c < 3; ++c) {
    const int64_t rows = c > 0 && planes.half_height ? (height + 1) / 2 : height;
    const int64_t samples = c > 0 && planes.half_width ? (width + 1) / 2 : width;
    require(strides[c] >= samples * (planes.wide ? 2 : 1) && strides[c] <= held[c]->len / rows,
            "a video frame's planes");
    planes.data[c] = held[c].bytes().data();
    for (const float weight : matrix[c]) require(std::abs(weight) < 1024, "a colour matrix");
  }
  const WithoutGil released;
  std::vector<float> room(3 * width + 8);
  HR_DISPATCH(interleave_video)(planes, matrix, room.data(), out.data());
}

}  // namespace

void bind_video(nb::module_& module) {
  module.def("interleave_video", &interleave, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().noconvert());
}

}  // namespace headrace::bindings
