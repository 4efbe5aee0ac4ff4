// Any bytes as one record of each format, and as a whole file of them, fed in blocks of any size.
#include <cstdlib>

#include "records/crc.h"
#include "records/formats.h"
#include "records/scan.h"

namespace {

using namespace headrace;
using namespace headrace::records;
using Buffer = std::vector<uint8_t>;

void expect(bool condition) {
  if (!condition) std::abort();
}

void parse(const Parser& parser, Bytes record) {
  const auto parsed = parser.parse(record);
  // Reading every field shows the sanitizer any that lies outside.
  for (const Field& field : parsed->fields) masked_crc(field.bytes());
}

// With right checksums, which chance would never find.
Buffer framed(Bytes content) {
  Field frame;
  frame.push(uint64_t{content.size()});
  frame.push(masked_crc(frame.made));
  frame.append(content);
  frame.push(masked_crc(content));
  return {frame.made.begin(), frame.made.end()};
}

Buffer with_tar_checksums(Bytes file) {
  Buffer sealed(file.begin(), file.end());
  for (size_t at = 0; at + kTarBlock <= sealed.size(); at += kTarBlock) {
    if (sealed[at + 257] != 'u') continue;
    std::fill_n(&sealed[at + 148], 8, ' ');
    unsigned sum = 0;
    for (int i = 0; i < kTarBlock; ++i) sum += sealed[at + i];
    std::snprintf(reinterpret_cast<char*>(&sealed[at + 148]), 8, "%06o", sum);
  }
  return sealed;
}

template <class Kind>
std::vector<int64_t> entries(Bytes file, int64_t block) {
  Kind scan(std::ssize(file));
  while (scan.position < scan.size) {
    const auto before = std::pair(scan.position, scan.needed);
    const Bytes part = file.subspan(
        scan.position, std::min(std::max(block, scan.needed), scan.size - scan.position));
    scan.feed(Buffer(part.begin(), part.end()));
    expect(std::pair(scan.position, scan.needed) > before);
  }
  for (size_t i = 0; i < scan.offsets.size(); ++i) {
    expect(scan.offsets[i] >= 0 && scan.offsets[i] + scan.sizes[i] <= scan.size);
  }
  scan.offsets.insert(scan.offsets.end(), scan.sizes.begin(), scan.sizes.end());
  return scan.offsets;
}

template <class Kind>
void scan(Bytes file) {
  expect(entries<Kind>(file, 1) == entries<Kind>(file, std::ssize(file)));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto example = example_parser({
      {"x", List::bytes, false, 1, 1, 1, {'-'}},
      {"t", List::bytes, true, 0, -1, 1, {}},
      {"n", List::integers, false, 0, -1, 2, {}},
      {"f", List::floats, false, 2, 2, 1, Buffer(8)},
  });
  const Bytes bytes(data, size);
  const Buffer frame = framed(bytes);
  std::vector<Listed> features;
  static_cast<void>(list_features(frame, features));
  parse(*example, frame);
  for (const auto& parser : {example, recordio_parser(), datum_parser(), tensors_parser(3)}) {
    parse(*parser, bytes);
  }
  scan<TfRecordScan>(bytes);
  scan<RecordIoScan>(bytes);
  scan<TarScan>(with_tar_checksums(bytes));
  TarScan(1 << 20).read_index({reinterpret_cast<const char*>(data), size}, size % 2);
  return 0;
}
