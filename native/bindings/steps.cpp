// The steps of a program, as Python writes them.
#include <bit>

#include "bindings/casts.h"
#include "runtime/program.h"

namespace headrace::bindings {
namespace {

using namespace runtime;
using AxisTuple = std::tuple<int, Column, Column, Column>;

std::vector<ViewAxis> to_view(std::vector<AxisTuple> axes) {
  std::vector<ViewAxis> view;
  view.reserve(axes.size());
  for (auto& [source, start, extent, flip] : axes) {
    view.push_back({source, std::move(start), std::move(extent), std::move(flip)});
  }
  return view;
}

}  // namespace

void bind_steps(nb::module_& module) {
  nb::class_<DecodeStep>(module, "DecodeStep")
      .def(nb::init<int, int, int, Column, Column, Column, Column, Column>());

  nb::class_<LinkStep>(module, "LinkStep").def(nb::init<int, int>());

  nb::class_<CallStep>(module, "CallStep")
      .def("__init__",
           [](CallStep* self, const std::string& name, std::vector<int> in, std::vector<int> out,
              std::vector<Column> numbers, uint64_t key, bool cold) {
             const Kernel* kernel = find_kernel(name);
             if (kernel == nullptr || out.empty())
               throw nb::value_error(("no kernel " + name).c_str());
             new (self)
                 CallStep{kernel, std::move(in), std::move(out), std::move(numbers), key, cold};
           })
      .def_static("on_gpu", [](const std::vector<std::pair<uintptr_t, Column>>& launches,
                               Column scratch, std::vector<int> in, std::vector<int> out,
                               std::vector<Column> numbers, uint64_t key) {
        if (out.empty()) throw nb::value_error("a step needs a result");
        CallStep step{nullptr, std::move(in), std::move(out), std::move(numbers), key};
        for (const auto& [kernel, threads] : launches) {
          step.launches.emplace_back(std::bit_cast<void*>(kernel), threads);
        }
        step.scratch = std::move(scratch);
        return step;
      });

  nb::class_<MapColumns>(module, "MapColumns")
      .def("__init__", [](MapColumns* self, Column begin, Column end, Column size, Column filter,
                          bool antialias, bool renormalise, Column source_size, Column source_first,
                          Column first) {
        const auto edge = renormalise ? kernels::Edge::renormalise : kernels::Edge::clamp;
        new (self) MapColumns{
            std::move(begin), std::move(end), std::move(size),        std::move(filter),
            antialias,        edge,           std::move(source_size), std::move(source_first),
            std::move(first)};
      });

  nb::class_<KernelStep>(module, "KernelStep")
      .def("__init__",
           [](KernelStep* self, int in, int out, std::vector<AxisTuple> in_view,
              std::vector<AxisTuple> out_view, bool stream, bool cold) {
             new (self) KernelStep();
             self->in = in;
             self->out = out;
             self->in_view = to_view(std::move(in_view));
             self->out_view = to_view(std::move(out_view));
             self->stream = stream;
             self->cold = cold;
           })
      .def("resample",
           [](KernelStep& self, int first_axis, std::vector<MapColumns> maps, int dtype) {
             self.first_axis = first_axis;
             self.maps = std::move(maps);
             self.resampled = static_cast<DType>(dtype);
           })
      .def("normalise",
           [](KernelStep& self, int axis, std::vector<Column> mean, std::vector<Column> scale,
              float shift) {
             self.store_axis = axis;
             self.mean = std::move(mean);
             self.scale = std::move(scale);
             self.shift = shift;
           })
      .def("pad", [](KernelStep& self, int axis, std::vector<Column> fill) {
        self.fill_axis = axis;
        self.fill = std::move(fill);
      });
}

}  // namespace headrace::bindings
