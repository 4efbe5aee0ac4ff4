// Between Python's values and the runtime's. Nothing here lets go of the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <vector>

#include "core/status.h"
#include "runtime/column.h"
#include "runtime/index_cache.h"
#include "runtime/samples.h"

namespace headrace::bindings {

namespace nb = nanobind;

using Numbers = nb::ndarray<const int64_t, nb::ndim<1>, nb::device::cpu>;

// The memory of an object that has the buffer protocol, valid while the object is unchanged.
class Borrowed {
 public:
  explicit Borrowed(nb::handle object, int flags = PyBUF_C_CONTIGUOUS) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { PyBuffer_Release(&view_); }

  const Py_buffer* operator->() const { return &view_; }
  std::span<uint8_t> bytes() const {
    return {static_cast<uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

// Samples, with the Python object that owns their memory where the pool does not.
struct SamplesHandle {
  runtime::Samples samples;
  nb::object owner;
};

// Workers may drop the last reference, so it must not be one that Python counts.
struct IndexHandle {
  std::shared_ptr<runtime::IndexCache> cache;
};

// In a forked child the threads are gone, and their locks may be held for good.
template <class T>
void leak(T& value) {
  new T(std::move(value));
}

runtime::Column to_column(nb::handle value);

template <class T>
nb::object to_array(std::vector<T> values) {
  values.reserve(1);  // an empty array needs an address too
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(
      kept.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  std::vector<T>* held = kept.release();
  return nb::ndarray<nb::numpy, T>(held->data(), {held->size()}, owner).cast();
}

const char* name_of(Fault fault);

void bind_samples(nb::module_& module);
void bind_sound(nb::module_& module);
void bind_annotations(nb::module_& module);
void bind_windows(nb::module_& module);
void bind_planning(nb::module_& module);
void bind_random(nb::module_& module);
void bind_expression(nb::module_& module);
void bind_index(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_records(nb::module_& module);
void bind_plugins(nb::module_& module);
void bind_video(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_runtime(nb::module_& module);

}  // namespace headrace::bindings

template <>
struct nanobind::detail::type_caster<headrace::runtime::Column> {
  NB_TYPE_CASTER(headrace::runtime::Column, const_name("typing.Any"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      value = headrace::bindings::to_column(source);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
};
