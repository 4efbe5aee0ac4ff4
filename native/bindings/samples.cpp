// Samples in memory, and the headers of encoded ones.
#include <algorithm>

#include "bindings/casts.h"
#include "jpeg/jpeg.h"

namespace headrace::bindings {
namespace {

using runtime::Column;
using Handle = nb::pointer_and_handle<SamplesHandle>;

nb::object view(std::span<uint8_t> bytes, nb::handle owner) {
  static uint8_t nothing = 0;
  return nb::ndarray<nb::numpy, uint8_t>(bytes.empty() ? &nothing : bytes.data(), {bytes.size()},
                                         owner)
      .cast();
}

SamplesHandle from_array(const nb::object& array) {
  const Borrowed memory(array);
  const auto rows = static_cast<size_t>(memory->ndim > 0 ? memory->shape[0] : 0);
  SamplesHandle handle{{}, array};
  for (size_t row = 0; row < rows; ++row) {
    const size_t size = memory.bytes().size() / rows;
    handle.samples.rows.push_back(memory.bytes().subspan(row * size, size));
  }
  return handle;
}

SamplesHandle from_sequence(const nb::tuple& arrays) {
  SamplesHandle handle{{}, arrays};
  for (const nb::handle array : arrays) handle.samples.rows.push_back(Borrowed(array).bytes());
  return handle;
}

SamplesHandle repeat(const nb::object& array, size_t rows) {
  SamplesHandle handle{{}, array};
  handle.samples.rows.assign(rows, Borrowed(array).bytes());
  return handle;
}

SamplesHandle take(Handle from, const nb::ndarray<const int64_t, nb::ndim<1>>& rows) {
  const runtime::Samples& all = from.p->samples;
  SamplesHandle handle{{}, nb::borrow(from.h)};
  for (size_t i = 0; i < rows.size(); ++i) {
    handle.samples.rows.push_back(all.rows.at(rows(i)));
    if (!all.jpegs.empty()) handle.samples.jpegs.push_back(all.jpegs[rows(i)]);
  }
  return handle;
}

SamplesHandle parts(Handle from, const Column& offsets, const Column& sizes) {
  SamplesHandle handle{{}, nb::borrow(from.h)};
  const auto& rows = from.p->samples.rows;
  for (size_t row = 0; row < rows.size(); ++row) {
    const int64_t offset = offsets.whole(row), size = sizes.whole(row);
    if (offset < 0 || size < 0 || size > std::ssize(rows[row]) - offset) {
      throw nb::index_error("a part lies outside its sample");
    }
    handle.samples.rows.push_back(rows[row].subspan(offset, size));
  }
  return handle;
}

nb::tuple probe_jpegs(const SamplesHandle& handle) {
  const auto& rows = handle.samples.rows;
  std::vector<int64_t> height(rows.size()), width(rows.size()), components(rows.size());
  std::vector<int64_t> orientation(rows.size(), 1);
  nb::list library, others, failures;
  const auto& known = handle.samples.jpegs;
  for (size_t row = 0; row < rows.size(); ++row) {
    jpeg::Info info;
    if (row < known.size() && known[row]) {
      info = *known[row];
    } else if (!jpeg::has_signature(rows[row])) {
      others.append(row);
      continue;
    } else if (const Status status = jpeg::probe(rows[row], info); !status.ok()) {
      failures.append(nb::make_tuple(row, name_of(status.fault), status.detail));
      continue;
    }
    height[row] = info.height;
    width[row] = info.width;
    components[row] = info.components;
    orientation[row] = info.orientation;
    if (!info.native) library.append(row);
  }
  return nb::make_tuple(to_array(std::move(height)), to_array(std::move(width)),
                        to_array(std::move(components)), to_array(std::move(orientation)), library,
                        others, failures);
}

}  // namespace

void bind_samples(nb::module_& module) {
  nb::class_<SamplesHandle>(module, "Samples")
      .def_static("from_array", from_array)
      .def_static("from_sequence", from_sequence)
      .def_static("repeat", repeat)
      .def("take", take)
      .def("parts", parts)
      .def("__len__", [](const SamplesHandle& self) { return self.samples.rows.size(); })
      .def("row",
           [](Handle self, size_t row) { return view(self.p->samples.rows.at(row), self.h); })
      .def("whole",
           [](Handle self) {
             const runtime::Samples& samples = self.p->samples;
             if (samples.buffers.size() != 1) throw nb::value_error("not in one buffer");
             if (samples.rows.empty()) return view({}, self.h);
             return view({samples.rows.front().data(), std::to_address(samples.rows.back().end())},
                         self.h);
           })
      .def("sizes",
           [](const SamplesHandle& self) {
             std::vector<int64_t> sizes;
             sizes.reserve(self.samples.rows.size());
             for (const auto row : self.samples.rows) sizes.push_back(std::ssize(row));
             return to_array(std::move(sizes));
           })
      .def("probe_jpegs", probe_jpegs);

  module.def("check_jpeg", [](nb::handle data) -> nb::object {
    const Status status = jpeg::check_complete(Borrowed(data).bytes());
    if (status.ok()) return nb::none();
    return nb::make_tuple(name_of(status.fault), status.detail);
  });
}

}  // namespace headrace::bindings
