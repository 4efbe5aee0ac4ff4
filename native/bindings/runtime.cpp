// The threads and the pool, and the programs that Python hands them.
#include <algorithm>

#include "bindings/casts.h"
#include "bindings/gil.h"
#include "cuda/offload.h"
#include "runtime/reader.h"
#include "runtime/workers.h"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using namespace runtime;
using Image = nb::ndarray<const uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// The names of a data set's files, with no object for each.
struct FileTable {
  std::string root;
  nb::bytes names;
  Numbers offsets;
  std::shared_ptr<const records::Parser> parser{};  // for all that is read from them
  std::vector<int64_t> versions{};                  // of the first files, as in `Range`

  std::string path(int64_t index) const {
    if (index < 0 || index + 1 >= std::ssize(offsets)) throw nb::index_error("no such file");
    const std::string_view name = std::string_view(names.c_str(), names.size())
                                      .substr(offsets(index), offsets(index + 1) - offsets(index));
    return name.starts_with('/') ? std::string(name) : std::string(root).append(name);
  }
};

struct ReadHandle {
  std::shared_ptr<Read> task;
  Birthplace birthplace{};

  ~ReadHandle() {
    task->cancel();
    if (birthplace.forked()) leak(task);
  }

  void deliver(size_t row, const nb::bytes& data, const std::string& fault, std::string detail,
               int64_t begin, int64_t cpu) {
    Status status{Fault::none, std::move(detail)};
    while (status.fault != Fault::invalid && fault != name_of(status.fault)) {
      status.fault = static_cast<Fault>(static_cast<int>(status.fault) + 1);
    }
    const std::span bytes(static_cast<const uint8_t*>(data.data()), data.size());
    if (!task->deliver(row, bytes, std::move(status), begin, cpu)) {
      throw nb::value_error("this row does not wait for its bytes");
    }
  }
};

struct JobHandle {
  std::shared_ptr<Job> task;
  nb::object slots;  // keeps the inputs alive
  Birthplace birthplace{};

  ~JobHandle() {
    if (birthplace.forked()) {
      leak(task);
    } else {
      task->abandon();
    }
  }

  void run(size_t row, const std::vector<std::optional<Image>>& images) {
    std::vector<Tensor> tensors(task->steps());
    for (size_t step = 0; step < images.size(); ++step) {
      if (!images[step]) continue;
      Tensor& tensor = tensors.at(step);
      tensor.data = const_cast<uint8_t*>(images[step]->data());  // only ever read
      tensor.rank = 3;
      std::copy_n(images[step]->shape_ptr(), 3, tensor.shape.begin());
      tensor.pack();
    }
    const WithoutGil released;
    thread_local Arena arena;
    task->run(row, tensors, arena);
  }
};

template <class Handle>
void bind_task(nb::class_<Handle>& type) {
  type.def_prop_ro("done", [](const Handle& self) { return self.task->passed(); })
      .def_prop_ro("record",
                   [](const Handle& self) {
                     if (!self.task->passed()) throw nb::value_error("the task is not done");
                     return self.task->record;
                   })
      .def("failures", [](const Handle& self) {
        nb::list list;
        for (const Failure& failure : self.task->failures()) {
          list.append(nb::make_tuple(failure.row, failure.step, name_of(failure.status.fault),
                                     failure.status.detail));
        }
        return list;
      });
}

// The subset's positions come in the job's order.
Subset locate(const Numbers& subset, const Numbers& positions) {
  Subset rows(positions.size(), -1);
  int32_t next = 0;
  for (size_t row = 0; row < rows.size() && next < std::ssize(subset); ++row) {
    if (positions(row) == subset(next)) rows[row] = next++;
  }
  if (next < std::ssize(subset)) throw nb::value_error("a batch has samples that its job lacks");
  return rows;
}

template <class Kind, class... Others>
Step take_step(nb::handle step) {
  if constexpr (sizeof...(Others) > 0) {
    if (!nb::isinstance<Kind>(step)) return take_step<Others...>(step);
  }
  return std::move(nb::cast<Kind&>(step));
}

class Runtime {
 public:
  Runtime(int threads, const std::vector<int>& cpus)
      : readers_(std::make_shared<Readers>(1 + threads / 6)),
        workers_(std::make_unique<Workers>(threads, cpus)) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  ~Runtime() {
    if (!birthplace_.forked()) {
      close();
      return;
    }
    leak(workers_);
    leak(readers_);
    leak(events);
  }

  void close() {
    workers_->stop();
    readers_->stop();
    pool->close();
    events->signal();
  }

  bool forked() const { return birthplace_.forked(); }

  ReadHandle* read(const FileTable& files, const Numbers& indices,
                   const std::optional<std::pair<Numbers, Numbers>>& parts,
                   const std::vector<size_t>& elsewhere) {
    std::vector<std::string> paths(indices.size());
    for (size_t row = 0; row < paths.size(); ++row) paths[row] = files.path(indices(row));
    for (const size_t row : elsewhere) paths.at(row).clear();
    std::vector<Range> ranges;
    if (parts) {
      const auto& [offsets, sizes] = *parts;
      if (offsets.size() != paths.size() || sizes.size() != paths.size()) {
        throw nb::value_error("each file needs one offset and one size");
      }
      for (size_t row = 0; row < paths.size(); ++row) {
        const int64_t index = indices(row);
        const int64_t version = index < std::ssize(files.versions) ? files.versions[index] : 0;
        ranges.push_back({offsets(row), sizes(row), version});
      }
    }
    auto task =
        std::make_shared<Read>(std::move(paths), pool, events, std::move(ranges), files.parser);
    readers_->submit(task);
    return new ReadHandle{task};
  }

  // Each slot is its type, its shape, its samples or None, whether the job writes them, its
  // place among the `subsets` of the positions, and whether it is on the GPU. With `here`, this
  // thread does the workers' part. `names` are the steps', for NVTX.
  JobHandle* submit(const Numbers& positions, const std::vector<Numbers>& subsets,
                    const nb::list& slots, const nb::list& steps,
                    const std::vector<size_t>& deferred, const IndexHandle* index, bool here,
                    cuda::Gpu* gpu, std::vector<std::string> names) {
    const size_t rows = positions.size();
    Program program;
    if (index != nullptr) program.index = index->cache;
    if (!names.empty() && names.size() != steps.size()) throw nb::value_error("one name a step");
    if (gpu != nullptr && rows > 0)
      program.offload = cuda::make_offload(*gpu, rows, std::move(names));
    program.simulated_seconds = simulated_seconds;
    std::vector<double> numbers(rows);
    for (size_t row = 0; row < rows; ++row) numbers[row] = static_cast<double>(positions(row));
    program.positions = Column(std::move(numbers));
    for (const Numbers& subset : subsets) program.subsets.push_back(locate(subset, positions));

    std::vector<Buffer*> written;
    for (const nb::handle entry : slots) {
      auto [dtype, shape, handle, output, subset, on_gpu] =
          nb::cast<std::tuple<int, std::vector<Column>, SamplesHandle*, bool, int, bool>>(entry);
      Slot& slot = program.slots.emplace_back(
          Slot{static_cast<DType>(dtype), std::move(shape), {}, subset, on_gpu});
      if (handle != nullptr) slot.rows = handle->samples.rows;
      if (handle != nullptr && output && !on_gpu)
        written.push_back(handle->samples.buffers.at(0).get());
    }
    for (const nb::handle step : steps) {
      program.steps.push_back(take_step<KernelStep, CallStep, LinkStep, DecodeStep>(step));
    }
    auto task = std::make_shared<Job>(std::move(program), rows, deferred, events);
    for (Buffer* buffer : written) buffer->set_fence(task);
    if (here) {
      thread_local Arena arena;
      task->work(arena);
    } else {
      workers_->submit(task);
    }
    return new JobHandle{task, slots};
  }

  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  std::shared_ptr<Events> events = std::make_shared<Events>();
  double simulated_seconds = 0;

 private:
  Birthplace birthplace_;
  std::shared_ptr<Readers> readers_;
  std::unique_ptr<Workers> workers_;
};

void bind_record(nb::module_& module) {
  nb::class_<Record>(module, "Record")
      .def("totals",
           [](const Record& self) {
             int64_t elapsed = 0;
             for (const Record::Row& row : self.rows) elapsed += row.end - row.begin;
             return std::pair(elapsed, self.cpu.load());
           })
      .def_ro("gpu", &Record::gpu)
      .def("steps",
           [](const Record& self) {
             std::vector<std::vector<int64_t>> steps;
             steps.reserve(self.steps.size());
             for (const auto& step : self.steps) steps.emplace_back(step.begin(), step.end());
             return steps;
           })
      .def("rows", [](const Record& self) {
        nb::list rows;
        for (const Record::Row& row : self.rows)
          rows.append(nb::make_tuple(row.thread, row.begin, row.end));
        return rows;
      });
  module.def("now_ns", now_ns);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_record(module);

  nb::class_<FileTable>(module, "FileTable")
      .def("__init__",
           [](FileTable* self, const nb::bytes& root, nb::bytes names, Numbers offsets) {
             new (self)
                 FileTable{{root.c_str(), root.size()}, std::move(names), std::move(offsets)};
           })
      .def_rw("versions", &FileTable::versions)
      .def("parse_with",
           [](FileTable& self, const records::Parser& parser) {
             self.parser = parser.shared_from_this();
           })
      .def("path", [](const FileTable& self, int64_t index) {
        const std::string path = self.path(index);
        return nb::steal(PyUnicode_DecodeFSDefaultAndSize(path.data(), std::ssize(path)));
      });

  nb::class_<ReadHandle> read(module, "Read", nb::is_weak_referenceable());
  bind_task(read);
  read.def("deliver", &ReadHandle::deliver);
  read.def("take", [](ReadHandle& self) {
    if (!self.task->passed()) throw nb::value_error("the read is not done");
    return SamplesHandle{self.task->take(), {}};
  });

  nb::class_<JobHandle> job(module, "Job");
  bind_task(job);
  job.def_prop_ro("gpu_error", [](const JobHandle& self) { return self.task->gpu_error(); });
  job.def("run", &JobHandle::run).def("skip", [](JobHandle& self) { self.task->skip(); });

  nb::class_<Runtime>(module, "Runtime")
      .def(nb::init<int, const std::vector<int>&>())
      .def("read", &Runtime::read, "files"_a, "indices"_a, "ranges"_a.none(),
           "elsewhere"_a = std::vector<size_t>())
      .def("submit", &Runtime::submit, "positions"_a, "subsets"_a, "slots"_a, "steps"_a,
           "deferred"_a, "index"_a.none(), "here"_a, "gpu"_a.none() = nb::none(),
           "names"_a = std::vector<std::string>())
      .def("simulate", [](Runtime& self, double seconds) { self.simulated_seconds = seconds; })
      .def("allocate",
           [](Runtime& self, size_t rows, const std::vector<Column>& shape, int64_t item_size) {
             return SamplesHandle{allocate(*self.pool, rows, shape, item_size), {}};
           })
      .def("tick", [](Runtime& self) { self.pool->tick(); })
      .def("memory",
           [](Runtime& self) {
             const Pool::Usage usage = self.pool->usage();
             return nb::make_tuple(usage.held, usage.idle, usage.peak);
           })
      .def_prop_ro("events", [](Runtime& self) { return self.events->count(); })
      .def("signal", [](Runtime& self) { self.events->signal(); })
      .def(
          "wait",
          [](Runtime& self, uint64_t seen, double seconds) { self.events->wait(seen, seconds); },
          nb::call_guard<WithoutGil>())
      .def_prop_ro("forked", &Runtime::forked)
      .def("close", &Runtime::close);
}

}  // namespace headrace::bindings
