// Caffe's `Datum` and Caffe2's `TensorProtos`.
#include <algorithm>

#include "records/formats.h"
#include "records/wire.h"

namespace headrace::records {
namespace {

Status not_a(const std::string& message) {
  return {Fault::damaged, "the value is damaged, or is not a " + message +
                              ". Read other values with readers.lmdb."};
}

class DatumParser : public Parser {
 public:
  DatumParser() : Parser(3, 4) {}

 private:
  Status split(Bytes record, Parsed& out) const override {
    out.numbers[3] = -1;
    const bool sound = each_entry(record, [&](const Entry& entry) {
      const auto number = static_cast<int32_t>(entry.value);
      if (entry.number == 6) return add_floats(entry, out.fields[1]);
      if (entry.is(4)) out.fields[0].part = entry.bytes;
      if (entry.wire != Wire::varint) return true;
      if (entry.number <= 3) out.numbers[entry.number - 1] = number;
      if (entry.number == 7) out.numbers[3] = number != 0;
      if (entry.number == 5) {
        out.fields[2].made.resize(sizeof(number));
        std::memcpy(out.fields[2].made.data(), &number, sizeof(number));
      }
      return true;
    });
    return sound ? Status{} : not_a("Caffe Datum");
  }
};

// By a tensor's type, the number of the field that has its values.
uint64_t field_of(int64_t type) {
  constexpr std::array<uint8_t, 11> kFields{0, 3, 4, 5, 6, 0, 0, 0, 0, 0, 10};
  return type >= 0 && type < std::ssize(kFields) ? kFields[type] : 0;
}

bool read_tensor(Bytes tensor, Field& values, std::span<int64_t> numbers) {
  Field extents;
  numbers[0] = 1;
  const auto describe = [&](const Entry& entry) {
    if (entry.is(2, Wire::varint)) numbers[0] = static_cast<int32_t>(entry.value);
    return entry.number != 1 || add_integers<int64_t>(entry, extents);
  };
  if (!each_entry(tensor, describe)) return false;
  numbers[1] = std::ssize(extents.made) / 8;
  for (int64_t i = 0; i < std::min<int64_t>(numbers[1], 3); ++i) {
    numbers[2 + i] = little<int64_t>(&extents.made[8 * i]);
  }
  return each_entry(tensor, [&](const Entry& entry) {
    if (entry.number != field_of(numbers[0])) return true;
    if (entry.number == 3) return add_floats(entry, values);
    if (entry.number == 4) return add_integers<int32_t>(entry, values);
    if (entry.number == 10) return add_integers<int64_t>(entry, values);
    if (values.part.empty()) values.part = entry.bytes;
    return entry.wire == Wire::sized;
  });
}

class TensorsParser : public Parser {
 public:
  explicit TensorsParser(size_t count) : Parser(count, 5 * count + 1) {}

 private:
  Status split(Bytes record, Parsed& out) const override {
    const bool sound = each_entry(record, [&](const Entry& entry) {
      if (!entry.is(1)) return true;
      const auto i = static_cast<size_t>(out.numbers.back()++);
      return i >= fields ||
             read_tensor(entry.bytes, out.fields[i], std::span(out.numbers).subspan(5 * i, 5));
    });
    return sound ? Status{} : not_a("Caffe2 TensorProtos");
  }
};

}  // namespace

std::shared_ptr<Parser> datum_parser() { return std::make_shared<DatumParser>(); }

std::shared_ptr<Parser> tensors_parser(size_t count) {
  return std::make_shared<TensorsParser>(count);
}

}  // namespace headrace::records
