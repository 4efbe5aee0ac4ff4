// Finds the records of a file. The caller does the reading, so the file may be anywhere.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "records/parser.h"

namespace headrace::records {

// A damaged stretch is one entry of size -1, and the search goes on behind it.
class Scan {
 public:
  explicit Scan(int64_t size) : size(size) {}
  virtual ~Scan() = default;

  // `block` starts at `position`, and has at least `needed` bytes or reaches the file's end.
  void feed(Bytes block);

  const int64_t size;
  int64_t position = 0;
  int64_t needed = 512;
  std::vector<int64_t> offsets;
  std::vector<int64_t> sizes;

 protected:
  // Returns how far to go on, or 0 once it has raised `needed`.
  virtual int64_t step(Bytes rest) = 0;
  void add(int64_t offset, int64_t length);
  // True for the first step of a damaged stretch.
  bool lose();

  bool lost_ = false;
};

class TfRecordScan : public Scan {
 public:
  using Scan::Scan;

 private:
  int64_t step(Bytes rest) override;
};

class RecordIoScan : public Scan {
 public:
  using Scan::Scan;

 private:
  int64_t step(Bytes rest) override;

  bool open_ = false;  // the last record has more parts
};

// Its entries are the contents of the regular files whose names have a stem and an extension.
class TarScan : public Scan {
 public:
  using Scan::Scan;

  // Instead of `feed`: takes a sample from each whole line of an index file, as the extension,
  // offset, size and perhaps name of each member. Returns how many lines precede a wrong one.
  size_t read_index(std::string_view lines, bool named);

  std::vector<int64_t> firsts;  // each sample's first entry
  std::string keys;
  std::vector<int64_t> key_ends;
  std::vector<int32_t> kinds;  // each entry's place in `extensions`, or -1 for damage
  std::vector<std::string> extensions;
  bool closed = false;  // it ends with the block of zeros that says so

 private:
  int64_t step(Bytes rest) override;
  int64_t damage();
  void begin_sample(std::string_view key);
  void add_kind(std::string_view extension);
  void add_member(std::string_view name, int64_t length);
  bool read_attributes(std::string_view text);

  // What extended headers said of the next member.
  struct {
    std::string name;
    std::optional<int64_t> size;
    bool sparse = false;
  } next_;
  std::string key_;
  std::unordered_map<std::string, int32_t> known_;
};

inline constexpr int64_t kTarBlock = 512;

// The size that a tar header states, if its checksum is right.
std::optional<int64_t> tar_size(Bytes header);

}  // namespace headrace::records
