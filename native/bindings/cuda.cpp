// A GPU, its memory, and arrays in it.
#include <nanobind/stl/unique_ptr.h>

#include "bindings/casts.h"
#include "bindings/gil.h"
#include "cuda/gpu.h"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using cuda::Block;
using cuda::Gpu;

// Python has addresses and handles as numbers.
template <class Pointer>
Pointer pointer(uintptr_t number) {
  return reinterpret_cast<Pointer>(number);  // NOLINT(performance-no-int-to-ptr)
}

uintptr_t number(const void* address) { return reinterpret_cast<uintptr_t>(address); }

std::unique_ptr<Block> allocate(Gpu& gpu, size_t bytes) {
  if (auto block = gpu.memory.acquire(bytes, false)) return block;
  const WithoutGil released;
  return gpu.memory.acquire(bytes);
}

void copy(const Gpu& gpu, const std::vector<std::tuple<uintptr_t, uintptr_t, size_t>>& listed,
          std::optional<uintptr_t> after) {
  std::vector<Gpu::Piece> pieces;
  for (const auto& [to, from, size] : listed) {
    pieces.push_back({pointer<uint8_t*>(to), pointer<const uint8_t*>(from), size});
  }
  const WithoutGil released;
  gpu.copy(pieces, after ? std::optional(pointer<cuda::Stream>(*after)) : std::nullopt);
}

// Each sample's offset, if they lie back to back, and then their total size.
nb::object offsets(size_t rows, const std::vector<runtime::Column>& shape, int64_t item_size) {
  std::vector<int64_t> all(rows + 1);
  for (size_t row = 0; row < rows; ++row) {
    all[row + 1] = all[row] + runtime::sample_size(shape, item_size, row);
  }
  return to_array(std::move(all));
}

// Only a step on the GPU may be given these.
SamplesHandle samples_at(uintptr_t base, const Numbers& offsets, size_t rows,
                         const std::vector<runtime::Column>& shape, int64_t item_size,
                         nb::object owner) {
  if (offsets.size() < rows) throw nb::value_error("each sample needs an offset");
  SamplesHandle handle{{}, std::move(owner)};
  handle.samples.rows.reserve(rows);
  for (size_t row = 0; row < rows; ++row) {
    handle.samples.rows.emplace_back(pointer<uint8_t*>(base + offsets(row)),
                                     runtime::sample_size(shape, item_size, row));
  }
  return handle;
}

nb::object to_dlpack(uintptr_t address, const std::vector<size_t>& shape, uint8_t code,
                     uint8_t bits, int device, nb::handle owner) {
  return nb::cast(nb::ndarray<>(pointer<void*>(address), shape.size(), shape.data(), owner, nullptr,
                                {code, bits, 1}, nb::device::cuda::value, device),
                  nb::rv_policy::reference);
}

// Unlike a cast, this leaves the capsule unused. It is 0 for what is not DLPack's.
int dlpack_device_type(const nb::capsule& capsule) {
  constexpr size_t kVersionedHeader = 32;
  const std::string_view name = capsule.name() == nullptr ? "" : capsule.name();
  if (name != "dltensor" && name != "dltensor_versioned") return 0;
  const size_t offset = name == "dltensor" ? 0 : kVersionedHeader;
  const void* const tensor = static_cast<const uint8_t*>(capsule.data()) + offset;
  return static_cast<const nb::dlpack::dltensor*>(tensor)->device.device_type;
}

// The first item keeps the memory. Strides are in elements.
nb::tuple from_dlpack(const nb::ndarray<nb::ro>& array) {
  using Array = nb::ndarray<nb::ro>;
  const nb::capsule owner(new Array(array),
                          [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  const auto listed = [&](const int64_t* values) {
    return std::vector(values, values + array.ndim());
  };
  const nb::dlpack::dtype type = array.dtype();
  return nb::make_tuple(owner, number(array.data()), listed(array.shape_ptr()),
                        listed(array.stride_ptr()), type.code, type.bits * type.lanes,
                        array.device_id());
}

}  // namespace

void bind_cuda(nb::module_& module) {
  const nb::exception<cuda::Error> error(module, "CudaError", PyExc_RuntimeError);
  module.def("packed_offsets", offsets).def("samples_on_gpu", samples_at);
  module.def("to_dlpack", to_dlpack).def("from_dlpack", from_dlpack);
  module.def("dlpack_device_type", dlpack_device_type);

  nb::class_<cuda::Driver>(module, "Driver")
      .def(nb::init<const std::string&>())
      .def("devices", &cuda::Driver::devices)
      .def("current_device", &cuda::Driver::current_device)
      .def("device_of", &cuda::Driver::device_of)
      .def(
          "open", [](const cuda::Driver& self, int ordinal) { return new Gpu(self, ordinal); },
          nb::rv_policy::reference);

  nb::class_<Block>(module, "GpuBlock")
      .def_prop_ro("address", [](const Block& self) { return number(self.data()); })
      .def("lend", &Block::lend);

  nb::class_<Gpu>(module, "Gpu")
      .def_prop_ro("name", [](const Gpu& self) { return self.context.name; })
      .def_prop_ro("capability", [](const Gpu& self) { return self.context.capability; })
      .def_prop_ro("total_memory", [](const Gpu& self) { return self.context.memory; })
      .def_prop_ro("forked", [](const Gpu& self) { return self.context.birthplace.forked(); })
      .def_prop_ro("copy_stream", [](const Gpu& self) { return number(self.copy_stream); })
      .def("load",
           [](Gpu& self, const nb::bytes& image) {
             const cuda::Module loaded = self.load(image.data());
             self.adopt_builtins(loaded);
             return number(loaded);
           })
      .def("find",
           [](const Gpu& self, uintptr_t loaded, const std::string& name) {
             return number(self.find(pointer<cuda::Module>(loaded), name));
           })
      .def("allocate", allocate)
      .def("copy", copy, "pieces"_a, "after"_a.none() = nb::none())
      .def("set_limit",
           [](Gpu& self, size_t bytes) {
             self.memory.set_limit(bytes);
             self.pinned.set_limit(SIZE_MAX);
           })
      .def("set_exact",
           [](Gpu& self, bool exact) {
             for (cuda::Memory* pool : {&self.memory, &self.pinned}) pool->set_exact(exact);
           })
      .def("trim",
           [](Gpu& self, bool keep) {
             for (cuda::Memory* pool : {&self.memory, &self.pinned}) pool->trim(keep);
           })
      .def("memory",
           [](const Gpu& self) {
             const cuda::Memory::Usage usage = self.memory.usage();
             return nb::make_tuple(usage.held, usage.idle, usage.peak, self.pinned.usage().held);
           })
      .def("name_ranges", [](Gpu& self, uintptr_t push, uintptr_t pop) {
        self.push_range = pointer<decltype(self.push_range)>(push);
        self.pop_range = pointer<decltype(self.pop_range)>(pop);
      });
}

}  // namespace headrace::bindings
