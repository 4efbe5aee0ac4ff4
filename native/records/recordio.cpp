// MXNet's RecordIO: a header, any further labels, and the content.
#include "records/formats.h"

namespace headrace::records {
namespace {

constexpr size_t kHeaderBytes = 24;  // the count of labels, a lone label, and two identifiers

// A record that holds the magic number is stored in parts, which leave it out.
bool join(Bytes& rest, Field& whole) {
  for (bool first = true;; first = false) {
    if (rest.size() < 8 || little<uint32_t>(rest.data()) != kRecordIoMagic) return false;
    const auto word = little<uint32_t>(&rest[4]);
    const uint32_t place = word >> 29, size = word & 0x1FFFFFFF;
    if (place > 3 || first != (place < 2) || size > rest.size() - 8) return false;
    const Bytes part = rest.subspan(8, size);
    rest = rest.subspan(std::min<size_t>(rest.size(), 8 + (size + 3) / 4 * 4));
    if (place == 0) {
      whole.part = part;
      return true;
    }
    whole.append(part);
    if (place == 3) return true;
    whole.push(kRecordIoMagic);
  }
}

class RecordIoParser : public Parser {
 public:
  RecordIoParser() : Parser(2, 1) {}

 private:
  Status split(Bytes record, Parsed& out) const override {
    Field whole;
    // The format has no checksum, but a wrong length seldom ends where another record begins.
    if (!join(record, whole) ||
        (!record.empty() &&
         (record.size() < 4 || little<uint32_t>(record.data()) != kRecordIoMagic))) {
      return {Fault::damaged,
              "the record is damaged, or its index is stale. Leave out `index_path`, or fetch the "
              "file again."};
    }
    out.numbers[0] = std::ssize(record);
    const Bytes bytes = whole.bytes();
    const size_t labels = bytes.size() < 4 ? 0 : size_t{4} * little<uint32_t>(bytes.data());
    if (bytes.size() < kHeaderBytes + labels) {
      return {Fault::damaged,
              "the record is too short for its header and labels. Pack the data with im2rec or "
              "mxnet.recordio.pack."};
    }
    out.fields[1].append(labels == 0 ? bytes.subspan(4, 4) : bytes.subspan(kHeaderBytes, labels));
    const Bytes content = bytes.subspan(kHeaderBytes + labels);
    if (whole.made.empty()) {
      out.fields[0].part = content;
    } else {
      out.fields[0].append(content);
    }
    return {};
  }
};

}  // namespace

std::shared_ptr<Parser> recordio_parser() { return std::make_shared<RecordIoParser>(); }

}  // namespace headrace::records
