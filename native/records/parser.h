// Splits the records of a container format into fields, on the thread that read them.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "core/status.h"
#include "core/tensor.h"
#include "jpeg/jpeg.h"

namespace headrace::records {

template <class T>
T little(const uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return value;
}

// A part of the record, or values that had to be decoded or aligned.
struct Field {
  Bytes part;
  std::vector<uint8_t> made;
  std::optional<jpeg::Info> jpeg;

  Bytes bytes() const { return made.empty() ? part : Bytes(made); }
  void append(Bytes more) { made.insert(made.end(), more.begin(), more.end()); }
  template <class T>
  void push(T value) {
    made.resize(made.size() + sizeof(T));
    std::memcpy(&made[made.size() - sizeof(T)], &value, sizeof(T));
  }
};

struct Parsed {
  Status status;  // its detail is a whole explanation
  std::vector<Field> fields;
  std::vector<int64_t> numbers;
};

// Python's own count must not own one, since a reading thread may let go of it last.
class Parser : public std::enable_shared_from_this<Parser> {
 public:
  Parser(size_t fields, size_t numbers) : fields(fields), numbers(numbers) {}
  virtual ~Parser() = default;

  // The result refers to `record`. Every record has as many fields and numbers.
  std::shared_ptr<const Parsed> parse(Bytes record) const {
    auto parsed = std::make_shared<Parsed>();
    parsed->fields.resize(fields);
    parsed->numbers.resize(numbers);
    parsed->status = split(record, *parsed);
    for (Field& field : parsed->fields) {
      if (jpeg::Info info;
          jpeg::has_signature(field.bytes()) && jpeg::probe(field.bytes(), info).ok()) {
        field.jpeg = info;
      }
    }
    return parsed;
  }

  const size_t fields;
  const size_t numbers;

 private:
  virtual Status split(Bytes record, Parsed& out) const = 0;
};

}  // namespace headrace::records
