// TFRecord: a length and a tf.train.Example, each followed by its checksum.
#include <algorithm>

#include "records/crc.h"
#include "records/formats.h"
#include "records/wire.h"

namespace headrace::records {
namespace {

constexpr size_t kMostTableBytes = size_t{1} << 30;
constexpr std::array<const char*, 4> kListNames{"", "string", "float32", "int64"};

Status not_an_example() {
  return {Fault::unsupported,
          "the record is intact, but is not a tf.train.Example. Write the data as Examples."};
}

Status unframe(Bytes record, Bytes& content) {
  if (record.size() < 16 || little<uint32_t>(&record[8]) != masked_crc(record.first(8)) ||
      little<uint64_t>(record.data()) != record.size() - 16) {
    return {Fault::damaged,
            "the record's length is damaged, or its index is stale. Leave out `index_path`, or "
            "fetch the file again."};
  }
  content = record.subspan(12, record.size() - 16);
  if (little<uint32_t>(record.last(4).data()) == masked_crc(content)) return {};
  return {Fault::damaged, "the record is damaged: its checksum is wrong. Fetch the file again."};
}

// Calls `visit` with the name and the `Feature` message of each entry in the Example's map.
template <class Visit>
bool each_feature(Bytes example, Visit&& visit) {
  const auto pair = [&](const Entry& item) {
    Bytes name, feature;
    const auto half = [&](const Entry& entry) {
      if (entry.is(1)) name = entry.bytes;
      if (entry.is(2)) feature = entry.bytes;
      return true;
    };
    return !item.is(1) || (each_entry(item.bytes, half) && visit(name, feature));
  };
  return each_entry(example, [&](const Entry& x) { return !x.is(1) || each_entry(x.bytes, pair); });
}

struct Values {
  List list = List::none;
  Field numbers;
  std::vector<Bytes> strings;

  int64_t count() const {
    if (list == List::bytes) return std::ssize(strings);
    return std::ssize(numbers.made) / (list == List::floats ? 4 : 8);
  }

  bool add(const Entry& entry) {
    if (entry.number != 1) return true;
    if (list == List::floats) return add_floats(entry, numbers);
    if (list == List::integers) return add_integers<int64_t>(entry, numbers);
    strings.push_back(entry.bytes);
    return entry.wire == Wire::sized;
  }

  bool read(Bytes feature) {
    return each_entry(feature, [&](const Entry& entry) {
      if (entry.number > 3 || entry.wire != Wire::sized) return true;
      if (const auto found = static_cast<List>(entry.number); found != list)
        *this = {found, {}, {}};
      return each_entry(entry.bytes, [&](const Entry& value) { return add(value); });
    });
  }
};

Status misfit(const Wanted& wanted, const std::string& problem) {
  return {Fault::invalid, "the feature '" + wanted.name + "' " + problem};
}

Status tabulate(const Wanted& wanted, const std::vector<Bytes>& strings, Field& field) {
  size_t width = 0;
  for (const Bytes one : strings) width = std::max(width, one.size());
  if (width > 0 && strings.size() > kMostTableBytes / width) {
    return misfit(wanted, "would take over 1 GiB with its strings padded to one length. Split it.");
  }
  field.made.resize(width * strings.size());
  uint8_t* row = field.made.data();
  for (const Bytes one : strings) row = std::ranges::copy(one, row).out + (width - one.size());
  return {};
}

Status extract(const Wanted& wanted, Values values, Field& field, int64_t& count) {
  const int64_t found = values.count();
  if (found > 0 && values.list != wanted.list) {
    const std::string kind = kListNames.at(static_cast<size_t>(values.list));
    return misfit(wanted, "holds " + kind + " values, not " +
                              kListNames.at(static_cast<size_t>(wanted.list)) +
                              ". Declare it as tfrecord." + kind + ".");
  }
  if (wanted.list == List::bytes && !wanted.table && found > 0) {
    field.part = values.strings[0];
    return {};
  }
  if (found == 0 && wanted.least > 0) {
    return misfit(wanted, "is missing. Check its name, or give it a default value.");
  }
  const bool too_many = wanted.most >= 0 && found > wanted.most;
  if (too_many || found < wanted.least || found % wanted.step != 0) {
    const std::string fitting = wanted.most < 0 ? "a multiple of " + std::to_string(wanted.step)
                                                : std::to_string(wanted.most);
    return misfit(wanted, "has " + std::to_string(found) + " values, but its shape holds " +
                              fitting + ". Correct the shape, or use a plain VarLenFeature.");
  }
  count = std::max(found, wanted.most);
  if (wanted.list == List::bytes) {
    values.strings.resize(count, wanted.fill);
    return tabulate(wanted, values.strings, field);
  }
  field = std::move(values.numbers);
  field.append(Bytes(wanted.fill).subspan(std::min(field.made.size(), wanted.fill.size())));
  return {};
}

class ExampleParser : public Parser {
 public:
  explicit ExampleParser(std::vector<Wanted> wanted)
      : Parser(wanted.size(), wanted.size()), wanted_(std::move(wanted)) {}

 private:
  Status split(Bytes record, Parsed& out) const override {
    Bytes example;
    if (Status status = unframe(record, example); !status.ok()) return status;
    std::vector<Bytes> found(fields);
    const auto note = [&](Bytes name, Bytes feature) {
      const std::string_view text(reinterpret_cast<const char*>(name.data()), name.size());
      for (size_t i = 0; i < fields; ++i) {
        if (wanted_[i].name == text) found[i] = feature;
      }
      return true;
    };
    if (!each_feature(example, note)) return not_an_example();
    for (size_t i = 0; i < fields; ++i) {
      Values values;
      if (!values.read(found[i])) return not_an_example();
      Status status = extract(wanted_[i], std::move(values), out.fields[i], out.numbers[i]);
      if (!status.ok()) return status;
    }
    return {};
  }

  std::vector<Wanted> wanted_;
};

}  // namespace

std::shared_ptr<Parser> example_parser(std::vector<Wanted> features) {
  return std::make_shared<ExampleParser>(std::move(features));
}

Status list_features(Bytes record, std::vector<Listed>& features) {
  Bytes example;
  if (Status status = unframe(record, example); !status.ok()) return status;
  const auto note = [&](Bytes name, Bytes feature) {
    Values values;
    if (!values.read(feature)) return false;
    features.push_back({name, values.list, values.count()});
    return true;
  };
  return each_feature(example, note) ? Status{} : not_an_example();
}

}  // namespace headrace::records
