#include "core/call.h"

#include <map>

namespace headrace {
namespace {

// Only the GIL's holder, or start-up, touches the map. Workers may outlive static destruction.
std::map<std::string, Kernel>& known() {
  static auto* const kernels = new std::map<std::string, Kernel>;
  return *kernels;
}

}  // namespace

bool add_kernel(const std::string& name, Kernel kernel) {
  return known().emplace(name, std::move(kernel)).second;
}

const Kernel* find_kernel(const std::string& name) {
  const auto found = known().find(name);
  return found == known().end() ? nullptr : &found->second;
}

}  // namespace headrace
