// The usual objects of a COCO file. Any other is left to Python's parser, which can explain it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "bindings/casts.h"

namespace headrace::bindings {
namespace {

constexpr size_t kMostAtOnce = 4096;  // so that Ctrl-C is seen
constexpr int kExactDigits = 15;

struct Columns {
  std::vector<int64_t> ids;  // of the annotation, its image and its category, and the crowd flag
  std::vector<float> boxes, vertices, keypoints;
  std::vector<int64_t> polygons, skeletons;  // an annotation and a length
};

// Each method passes what it names, or returns false. The text ends with a NUL.
class Scanner {
 public:
  Scanner(const char* at, bool masks, bool keypoints)
      : at_(at), masks_(masks), keypoints_(keypoints) {}

  const char* at() const { return at_; }

  bool mark(char wanted) {
    skip_space();
    return next(wanted);
  }

  // Leaves `out` as it was if it fails.
  bool annotation(int64_t row, Columns& out) {
    const std::array floats{out.boxes.size(), out.vertices.size(), out.keypoints.size()};
    const std::array pieces{out.polygons.size(), out.skeletons.size()};
    std::array<int64_t, 4> ids{-1, -1, -1, 0};
    unsigned seen = 0;
    bool fine = mark('{');
    do {
      fine = fine && member(row, ids, seen, out);
    } while (fine && mark(','));
    if (fine && mark('}') && (seen & kNeeded) == kNeeded) {
      out.ids.insert(out.ids.end(), ids.begin(), ids.end());
      return true;
    }
    out.boxes.resize(floats[0]);
    out.vertices.resize(floats[1]);
    out.keypoints.resize(floats[2]);
    out.polygons.resize(pieces[0]);
    out.skeletons.resize(pieces[1]);
    return false;
  }

 private:
  enum Key : uint8_t { kId, kImage, kCategory, kCrowd, kBox, kMask, kPoints, kOther };
  static constexpr std::array<std::string_view, kOther> kKeys{
      "id", "image_id", "category_id", "iscrowd", "bbox", "segmentation", "keypoints"};
  static constexpr unsigned kNeeded = 1U << kCategory | 1U << kBox;

  bool member(int64_t row, std::array<int64_t, 4>& ids, unsigned& seen, Columns& out) {
    if (!mark('"')) return false;
    const char* const start = at_;
    if (!rest_of_string()) return false;
    const std::string_view name(start, at_ - 1 - start);
    const auto key = std::ranges::find(kKeys, name) - kKeys.begin();
    if (!mark(':') || name.find('\\') != std::string_view::npos) return false;
    if (key == kOther || (key == kMask && !masks_) || (key == kPoints && !keypoints_)) {
      return any_value();
    }
    if (std::exchange(seen, seen | 1U << key) >> key & 1) return false;
    if (key < kBox) return whole(ids[key]);
    if (key == kBox) return numbers(out.boxes) == 4;
    if (key == kPoints) return piece(row, 3, out.keypoints, out.skeletons);
    if (!mark('[')) return false;
    if (mark(']')) return true;
    do {
      if (!piece(row, 2, out.vertices, out.polygons)) return false;
    } while (mark(','));
    return mark(']');
  }

  bool piece(int64_t row, int width, std::vector<float>& values, std::vector<int64_t>& table) {
    const int64_t count = numbers(values);
    table.insert(table.end(), {row, count / width});
    return count >= 0 && count % width == 0;
  }

  // How many there were, or -1.
  int64_t numbers(std::vector<float>& values) {
    if (!mark('[')) return -1;
    if (mark(']')) return 0;
    int64_t count = 0;
    do {
      double value = 0;
      if (!number(value) || !(std::abs(value) < 1e38)) return -1;
      values.push_back(static_cast<float>(value));
      ++count;
    } while (mark(','));
    return mark(']') ? count : -1;
  }

  int digits(uint64_t& value) {
    const char* const start = at_;
    for (; *at_ >= '0' && *at_ <= '9'; ++at_) value = value * 10 + (*at_ - '0');
    return static_cast<int>(std::min<ptrdiff_t>(at_ - start, 99));
  }

  bool whole(int64_t& result) {
    skip_space();
    uint64_t value = 0;
    const int count = digits(value);
    result = static_cast<int64_t>(value);
    return count > 0 && count <= 18;
  }

  bool number(double& result) {
    static constexpr std::array<double, kExactDigits> kTens{
        1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    const bool negative = mark('-');
    const char* const start = at_;
    uint64_t value = 0;
    const int before = digits(value), after = next('.') ? digits(value) : 0;
    if (before == 0) return false;
    if (before + after <= kExactDigits && *at_ != 'e' && *at_ != 'E') {
      result = static_cast<double>(value) / kTens[after];
    } else {
      char* end = nullptr;
      result = PyOS_string_to_double(start, &end, nullptr);  // strtod would follow the locale
      if (PyErr_Occurred()) throw nb::python_error();
      at_ = end;
    }
    result = negative ? -result : result;
    return true;
  }

  bool rest_of_string() {
    for (; *at_ != '"'; ++at_) {
      if (*at_ == '\\') ++at_;
      if (*at_ == 0) return false;
    }
    return mark('"');
  }

  // Only brackets and quotes are looked at.
  bool any_value() {
    for (int64_t depth = 0;;) {
      at_ += strcspn(at_, depth > 0 ? "[]{}\"" : "[]{}\",:");
      const char found = *at_;
      if (found == 0 || found == ':') return false;
      if (depth == 0 && (found == ',' || found == '}' || found == ']')) return true;
      ++at_;
      if (found != '"') {
        depth += found == '[' || found == '{' ? 1 : -1;
      } else if (!rest_of_string()) {
        return false;
      }
    }
  }

  bool next(char wanted) {
    if (*at_ != wanted) return false;
    ++at_;
    return true;
  }

  void skip_space() {
    while (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t') ++at_;
  }

  const char* at_;
  bool masks_, keypoints_;
};

// From `at` in a list, in ASCII. Gives the end of the last object and the columns, or None.
nb::object scan_annotations(const nb::str& text, size_t at, int64_t first_row, bool masks,
                            bool keypoints) {
  const auto all = nb::cast<std::string_view>(text);
  if (at > all.size()) throw nb::index_error("past the text's end");
  Scanner scanner(all.data() + at, masks, keypoints);
  Columns out;
  for (size_t count = 0; count < kMostAtOnce; ++count) {
    if (!scanner.annotation(first_row++, out)) break;
    at = scanner.at() - all.data();
    if (!scanner.mark(',')) break;
  }
  if (out.ids.empty()) return nb::none();
  return nb::make_tuple(at, to_array(std::move(out.ids)), to_array(std::move(out.boxes)),
                        to_array(std::move(out.polygons)), to_array(std::move(out.vertices)),
                        to_array(std::move(out.skeletons)), to_array(std::move(out.keypoints)));
}

}  // namespace

void bind_annotations(nb::module_& module) { module.def("scan_annotations", scan_annotations); }

}  // namespace headrace::bindings
