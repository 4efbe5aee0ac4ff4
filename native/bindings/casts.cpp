#include "bindings/casts.h"

#include <array>
#include <cstring>

namespace headrace::bindings {
namespace {

template <class T>
runtime::Column copy(const Borrowed& array) {
  std::vector<double> values(array->shape[0]);
  const char* next = static_cast<const char*>(array->buf);
  for (double& value : values) {
    T element;
    std::memcpy(&element, next, sizeof(T));
    value = static_cast<double>(element);
    next += array->strides[0];
  }
  return runtime::Column(std::move(values));
}

}  // namespace

runtime::Column to_column(nb::handle value) {
  if (!PyLong_Check(value.ptr()) && !PyFloat_Check(value.ptr())) {
    const Borrowed array(value, PyBUF_RECORDS_RO);
    if (array->ndim > 1) throw nb::type_error("a column has one dimension");
    if (array->ndim == 1) {
      // clang-format off
      switch (array->format[0]) {
        case 'd': return copy<double>(array);
        case 'f': return copy<float>(array);
        case 'l': case 'q': return copy<int64_t>(array);
        case 'i': return copy<int32_t>(array);
        case 'L': case 'Q': return copy<uint64_t>(array);
        case 'I': return copy<uint32_t>(array);
        case 'h': return copy<int16_t>(array);
        case 'H': return copy<uint16_t>(array);
        case 'b': return copy<int8_t>(array);
        case '?': case 'B': return copy<uint8_t>(array);
        default: throw nb::type_error("a column cannot have this type");
      }
      // clang-format on
    }
  }
  const double shared = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return shared;
}

const char* name_of(Fault fault) {
  constexpr std::array<const char*, 11> kNames{"none",      "missing",  "unreadable",  "empty",
                                               "truncated", "damaged",  "unsupported", "too_large",
                                               "internal",  "reported", "invalid"};
  return kNames.at(static_cast<size_t>(fault));
}

}  // namespace headrace::bindings
