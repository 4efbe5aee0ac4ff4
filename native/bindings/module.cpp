#include <cerrno>
#include <system_error>

#include "bindings/casts.h"
#include "core/target.h"

namespace nb = nanobind;

NB_MODULE(_native, module) {
  using headrace::Target;

  // Users' globals may hold batches until the very end.
  nb::set_leak_warnings(false);

  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      errno = error.code().value();
      PyErr_SetFromErrno(PyExc_OSError);
    }
  });

  module.def("active_target", [] { return name_of(headrace::active_target()); });
  module.def("available_targets", [] {
    std::vector<std::string_view> names;
    for (const Target target : headrace::available_targets()) names.push_back(name_of(target));
    return names;
  });
  module.def("select_target", [](std::string_view name) {
    for (const Target target : headrace::available_targets()) {
      if (name_of(target) == name) return select_target(target);
    }
    return false;
  });

  headrace::bindings::bind_samples(module);
  headrace::bindings::bind_sound(module);
  headrace::bindings::bind_annotations(module);
  headrace::bindings::bind_windows(module);
  headrace::bindings::bind_planning(module);
  headrace::bindings::bind_random(module);
  headrace::bindings::bind_expression(module);
  headrace::bindings::bind_index(module);
  headrace::bindings::bind_steps(module);
  headrace::bindings::bind_records(module);
  headrace::bindings::bind_plugins(module);
  headrace::bindings::bind_video(module);
  headrace::bindings::bind_cuda(module);
  headrace::bindings::bind_runtime(module);
}
