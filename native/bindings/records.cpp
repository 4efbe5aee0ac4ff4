// The scans and parsers of record files.
#include <algorithm>
#include <charconv>

#include "bindings/casts.h"
#include "records/formats.h"
#include "records/scan.h"

namespace headrace::bindings {
namespace {

using namespace records;
using runtime::Column;
using Handle = nb::pointer_and_handle<SamplesHandle>;
using Spec = std::tuple<std::string, int, bool, int64_t, int64_t, int64_t, nb::bytes>;

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::shared_ptr<Parser> examples(const std::vector<Spec>& specs) {
  std::vector<Wanted> wanted;
  for (const auto& [name, list, table, least, most, step, fill] : specs) {
    if (list < 1 || list > 3 || step < 1) throw nb::value_error("not a feature");
    const Borrowed bytes(fill);
    wanted.push_back({name, static_cast<List>(list), table, least, most, step,
                      std::vector(bytes.bytes().begin(), bytes.bytes().end())});
  }
  return example_parser(std::move(wanted));
}

nb::object features_in(nb::handle record) {
  const Borrowed bytes(record);
  std::vector<Listed> features;
  if (!list_features(bytes.bytes(), features).ok()) return nb::none();
  nb::list list;
  for (const auto& [name, kind, count] : features) {
    list.append(nb::make_tuple(nb::bytes(name.data(), name.size()), static_cast<int>(kind), count));
  }
  return list;
}

// Records that the reading threads have parsed already are only gathered.
nb::tuple parse(const Parser& parser, Handle from) {
  runtime::Samples& samples = from.p->samples;
  samples.parsed.resize(samples.rows.size());
  std::vector<SamplesHandle> fields(parser.fields, {{}, nb::borrow(from.h)});
  std::vector<int64_t> numbers;
  nb::dict faults;
  for (size_t row = 0; row < samples.rows.size(); ++row) {
    if (!samples.parsed[row]) samples.parsed[row] = parser.parse(samples.rows[row]);
    const Parsed& parsed = *samples.parsed[row];
    if (!parsed.status.ok()) faults[nb::int_(row)] = parsed.status.detail;
    numbers.insert(numbers.end(), parsed.numbers.begin(), parsed.numbers.end());
    for (size_t i = 0; i < parser.fields; ++i) {
      const Bytes bytes = parsed.fields.at(i).bytes();
      fields[i].samples.rows.emplace_back(const_cast<uint8_t*>(bytes.data()), bytes.size());
      fields[i].samples.jpegs.push_back(parsed.fields[i].jpeg);
    }
  }
  return nb::make_tuple(std::move(fields), to_array(std::move(numbers)), faults);
}

nb::object join_samples(const SamplesHandle& handle) {
  size_t total = 0;
  for (const auto row : handle.samples.rows) total += row.size();
  std::vector<uint8_t> joined;
  joined.reserve(total);
  for (const auto row : handle.samples.rows) joined.insert(joined.end(), row.begin(), row.end());
  return to_array(std::move(joined));
}

// Where no sound header of a member of that size comes before `offsets`. 0 stands for no member.
nb::object wrong_members(const SamplesHandle& handle, const Column& offsets, const Column& sizes) {
  const auto& rows = handle.samples.rows;
  std::vector<uint8_t> wrong(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    const int64_t offset = offsets.whole(row);
    wrong[row] =
        offset != 0 && (offset < kTarBlock || offset > std::ssize(rows[row]) ||
                        tar_size(rows[row].subspan(offset - kTarBlock)) != sizes.whole(row));
  }
  return to_array(std::move(wrong));
}

// The two numbers on each line, and how many lines come before the first that has anything else.
nb::tuple number_pairs(const nb::bytes& lines) {
  std::vector<int64_t> numbers;
  size_t sound = 0, before = 0;
  const char* const end = lines.c_str() + lines.size();
  for (const char* at = lines.c_str(); at < end;) {
    if (*at == '\n') {
      if (numbers.size() != before && numbers.size() != before + 2) break;
      before = numbers.size();
      ++sound;
    }
    if (*at == '\n' || *at == ' ' || *at == '\t' || *at == ',' || *at == ';') {
      ++at;
      continue;
    }
    const auto [stop, error] = std::from_chars(at, end, numbers.emplace_back());
    if (error != std::errc{}) break;
    at = stop;
  }
  numbers.resize(before);
  return nb::make_tuple(to_array(std::move(numbers)), sound);
}

void bind_scans(nb::module_& module) {
  nb::class_<Scan>(module, "Scan")
      .def_ro("size", &Scan::size)
      .def_ro("position", &Scan::position)
      .def_ro("needed", &Scan::needed)
      .def("__len__", [](const Scan& self) { return self.offsets.size(); })
      .def("feed", [](Scan& self, nb::handle block) { self.feed(Borrowed(block).bytes()); })
      .def("take", [](Scan& self) {
        self.position = self.size;
        return nb::make_tuple(to_array(std::move(self.offsets)), to_array(std::move(self.sizes)));
      });
  nb::class_<TfRecordScan, Scan>(module, "TfRecordScan").def(nb::init<int64_t>());
  nb::class_<RecordIoScan, Scan>(module, "RecordIoScan").def(nb::init<int64_t>());
  nb::class_<TarScan, Scan>(module, "TarScan")
      .def(nb::init<int64_t>())
      .def_ro("closed", &TarScan::closed)
      .def("read_index",
           [](TarScan& self, const nb::bytes& lines, bool named) {
             return self.read_index({lines.c_str(), lines.size()}, named);
           })
      .def("members", [](const TarScan& self) {
        nb::list extensions;
        for (const std::string& extension : self.extensions) extensions.append(to_bytes(extension));
        return nb::make_tuple(to_array(self.firsts), to_bytes(self.keys), to_array(self.key_ends),
                              to_array(self.kinds), extensions);
      });
}

}  // namespace

void bind_records(nb::module_& module) {
  bind_scans(module);
  nb::class_<Parser>(module, "Parser")
      .def_static("examples", examples)
      .def_static("recordio", recordio_parser)
      .def_static("datum", datum_parser)
      .def_static("tensors", tensors_parser)
      .def_ro("numbers", &Parser::numbers)
      .def("parse", parse);
  module.def("features_in", features_in);
  module.def("join_samples", join_samples);
  module.def("wrong_members", wrong_members);
  module.def("number_pairs", number_pairs);
}

}  // namespace headrace::bindings
