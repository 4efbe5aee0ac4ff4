// Resizes 8-bit HWC images, for comparison with other libraries.
//
// Usage: kernels_resize FILE. Each line of FILE has the filter, the edge rule and the channels;
// then source size, begin, end and size, for y and for x; then the pixels. Prints a line of pixels
// for each.
#include <fstream>
#include <iostream>
#include <vector>

#include "kernels/kernels.h"

int main(int count, char** arguments) {
  using namespace headrace;
  if (count != 2) return 2;
  std::ifstream file(arguments[1]);
  Arena arena;
  for (int filter, edge, channels; file >> filter >> edge >> channels; arena.reset()) {
    kernels::Resampling how;
    Tensor in{nullptr, DType::u8, 3, {0, 0, channels}}, out = in;
    for (int axis = 0; axis < 2; ++axis) {
      kernels::AxisMap& map = how.map[axis];
      file >> map.source_size >> map.begin >> map.end >> map.size;
      map.filter = static_cast<kernels::Filter>(filter);
      map.edge = static_cast<kernels::Edge>(edge);
      in.shape[axis] = map.source_size;
      out.shape[axis] = map.size;
    }
    for (Tensor* tensor : {&in, &out}) {
      tensor->pack();
      tensor->data = arena.allocate<uint8_t>(tensor->count());
    }
    for (int64_t i = 0, value = 0; i < in.count() && file >> value; ++i) {
      in.data[i] = static_cast<uint8_t>(value);
    }
    kernels::resample(in, out, how, {}, arena);
    for (int64_t i = 0; i < out.count(); ++i) std::cout << int{out.data[i]} << ' ';
    std::cout << '\n';
  }
}
