// The parsers of TFRecord, RecordIO, Caffe and Caffe2 records.
#pragma once

#include <string>

#include "records/parser.h"

namespace headrace::records {

inline constexpr uint32_t kRecordIoMagic = 0xCED7230A;

// The numbers of the lists in TensorFlow's `Feature` message.
enum class List : uint8_t { none, bytes, floats, integers };

struct Wanted {
  std::string name;
  List list;
  bool table;                 // all strings, padded with zeros to one length; else the first
  int64_t least;              // values, once `fill` has been used
  int64_t most;               // or -1
  int64_t step;               // their count is a multiple of it
  std::vector<uint8_t> fill;  // the default: one string, or `most` numbers
};

struct Listed {
  Bytes name;
  List list;
  int64_t count;
};

// A framed tf.train.Example. For each feature: a field, and its number of values.
std::shared_ptr<Parser> example_parser(std::vector<Wanted> features);
Status list_features(Bytes record, std::vector<Listed>& features);

// Fields: the content and the labels. Number: the bytes that follow the record.
std::shared_ptr<Parser> recordio_parser();

// Fields: data, float_data and label. Numbers: channels, height, width, and encoded or -1.
std::shared_ptr<Parser> datum_parser();

// A field for each of the first `count` tensors. Numbers: for each its type, rank and first three
// extents, and then the count of all tensors.
std::shared_ptr<Parser> tensors_parser(size_t count);

}  // namespace headrace::records
