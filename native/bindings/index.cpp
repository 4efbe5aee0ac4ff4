// The entropy indexes, in memory and on disk.

#include "bindings/casts.h"
#include "bindings/gil.h"

namespace headrace::bindings {
namespace {

using namespace runtime;

struct MemoryHandle {
  std::shared_ptr<IndexMemory> memory = std::make_shared<IndexMemory>();
  Birthplace birthplace;

  ~MemoryHandle() {
    if (birthplace.forked()) leak(memory);
  }
};

nb::tuple add(IndexFileWriter& writer, nb::handle data) {
  const Borrowed file(data);
  bool stored = false;
  Status status;
  {
    const WithoutGil released;
    thread_local Arena arena;
    arena.reset();
    status = writer.add(file.bytes(), arena, stored);
  }
  return nb::make_tuple(stored, name_of(status.fault), status.detail);
}

}  // namespace

void bind_index(nb::module_& module) {
  nb::class_<MemoryHandle>(module, "IndexMemory")
      .def(nb::init<>())
      .def_prop_ro("forked", [](const MemoryHandle& self) { return self.birthplace.forked(); })
      .def("set_limit", [](MemoryHandle& self, size_t bytes) { self.memory->set_limit(bytes); })
      .def("usage", [](const MemoryHandle& self) {
        const IndexMemory::Usage usage = self.memory->usage();
        return nb::make_tuple(usage.bytes, usage.files, usage.file_bytes, usage.full);
      });

  nb::class_<IndexHandle>(module, "IndexCache")
      .def("__init__",
           [](IndexHandle* self, const MemoryHandle& memory, const std::vector<nb::bytes>& paths) {
             std::vector<std::string> names;
             names.reserve(paths.size());
             for (const nb::bytes& path : paths) names.emplace_back(path.c_str(), path.size());
             new (self) IndexHandle{std::make_shared<IndexCache>(memory.memory, names)};
           })
      .def_prop_ro("stored_files",
                   [](const IndexHandle& self) { return self.cache->stored_files(); })
      .def("never_hit", [](IndexHandle& self) { self.cache->never_hit(); });

  nb::class_<IndexFileWriter>(module, "IndexFileWriter")
      .def(nb::init<int>())
      .def("add", add)
      .def("finish", &IndexFileWriter::finish, nb::call_guard<WithoutGil>());

  module.def("hash_of", [](nb::handle data) {
    const Hash hash = hash_of(Borrowed(data).bytes());
    return std::pair(hash.low, hash.high);
  });
}

}  // namespace headrace::bindings
