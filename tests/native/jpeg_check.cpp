// Checks the JPEG decoder against reference pixels, on every target that this processor runs.
//
//   jpeg_check pixels FOLDER     NAME.jpg decodes to NAME.rgb and NAME.grey, whole and in windows
//   jpeg_check agree FOLDER      the same, but a file may be refused
//   jpeg_check truncate FOLDER   no file that is cut short decodes, with its index or without
//   jpeg_check mutate FOLDER N   N changed copies of each file, and of its index, do no harm
//   jpeg_check describe FOLDER   prints what probe(), check_complete() and open() say of each file
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "jpeg_decoding.h"

namespace {

using namespace headrace;
using namespace headrace::testing;
using Path = std::filesystem::path;

Buffer read_file(const Path& path) {
  Buffer bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), bytes.size());
  return bytes;
}

struct Reference {
  jpeg::Info info;
  Buffer rgb, grey;

  bool matches(size_t pixel, Colour colour, int c, int got) const {
    const uint8_t* const p = &rgb[3 * pixel];
    if (colour == Colour::grey) return got == grey[pixel];
    if (colour != Colour::ycbcr) return got == p[colour == Colour::bgr ? 2 - c : c];
    const double luma = 0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2];
    const double exact[] = {16 + luma * 219 / 255, 128 + (p[2] - luma) / 1.772 * 224 / 255,
                            128 + (p[0] - luma) / 1.402 * 224 / 255};
    return std::abs(got - exact[c]) < 0.5001;  // rounding, and a little for float32
  }

  void compare(const Decoded& decoded, const jpeg::Request& request) const {
    expect(decoded.status.ok(), decoded.status.detail);
    const uint8_t* got = decoded.pixels.data();
    for (int y = request.top; y < request.top + request.height; ++y) {
      for (int x = request.left; x < request.left + request.width; ++x) {
        for (int c = 0; c < (request.colour == Colour::grey ? 1 : 3); ++c) {
          if (matches(static_cast<size_t>(y) * info.width + x, request.colour, c, *got++)) continue;
          expect(false, "wrong value at row " + std::to_string(y) + ", column " +
                            std::to_string(x) + " in colour " +
                            std::to_string(static_cast<int>(request.colour)) +
                            (request.index.empty() ? "" : " with an index"));
        }
      }
    }
  }
};

// False if the file was refused.
bool check_pixels(Path path, const Buffer& file, int windows) {
  Reference reference;
  const jpeg::Info& info = reference.info;
  if (!jpeg::probe(file, reference.info).ok() || !info.native) return false;
  const Decoded first = decode(file, whole(info), info.height);
  if (!first.status.ok()) return false;
  reference.rgb = read_file(path.replace_extension("rgb"));
  reference.grey = read_file(path.replace_extension("grey"));
  expect(reference.rgb.size() == first.pixels.size(), "the size is wrong");
  expect(first.index.empty() || first.index.size() + 24 <= 0.017 * file.size(),
         "the index is too large");

  for (Target target : available_targets()) {
    select_target(target);
    for (int i = 0; i <= windows; ++i) {
      jpeg::Request request = i == 0 ? whole(info) : random_window(info);
      const Decoded plain = decode(file, request, 1 + below(40));
      reference.compare(plain, request);
      expect(plain.index == first.index, "the index depends on the target or the window");
      if (first.index.empty()) continue;
      request.index = first.index;
      const Decoded indexed = decode(file, request, 1 + below(40));
      reference.compare(indexed, request);
      expect(indexed.index.empty(), "the index was not used");
    }
  }
  return true;
}

// The file ends with its end marker.
void check_truncations(const Buffer& file) {
  jpeg::Info info;
  expect(jpeg::probe(file, info).ok() && jpeg::check_complete(file).ok(), "it is refused whole");
  const Decoded full = info.native ? decode(file, whole(info), 1) : Decoded{};
  // Every length, but for the middle of a large file.
  for (size_t size = 1; size < file.size();) {
    select_any_target();
    const Buffer cut(file.begin(), file.begin() + size);
    const std::string where = "cut to " + std::to_string(size) + " bytes, ";
    expect(jpeg::check_complete(cut).fault == Fault::truncated, where + "it counts as complete");
    if (info.native) {
      const Decoded corner =
          decode(cut, {0, 0, 1, 1, Colour::rgb, size % 2 ? full.index : Bytes{}}, 1);
      if (corner.status.ok()) {  // then only the end marker, or a last stuffed byte, is missing
        expect(size + 3 >= file.size() && decode(cut, whole(info), 1).pixels == full.pixels,
               where + "it decodes");
      } else {
        expect(corner.status.fault == Fault::truncated && size + 2 < file.size(),
               where + corner.status.detail);
      }
    }
    size += size < 1500 || size + 300 > file.size()
                ? 1
                : 1 + below(std::min<size_t>(file.size() / 50, 299));
  }
}

void check_mutations(const Buffer& file, int count) {
  jpeg::Info original;
  expect(jpeg::probe(file, original).ok(), "it is refused whole");
  const Buffer index = original.native ? decode(file, whole(original), 1).index : Buffer{};
  for (int i = 0; i < count; ++i) {
    select_any_target();
    if (!index.empty()) {
      Buffer wrong = mutated(index, 20);
      if (i % 4 == 0)
        std::generate(wrong.begin() + wrong.size() / 2, wrong.end(), [] { return below(256); });
      jpeg::Request request = random_window(original);
      request.index = wrong;
      const Fault fault = decode(file, request, 1 + below(20)).status.fault;
      expect(fault == Fault::none || fault == Fault::damaged, "a wrong index gives an odd fault");
    }

    const Buffer changed = mutated(file, 700);
    static_cast<void>(jpeg::check_complete(changed));
    jpeg::Info info;
    if (!jpeg::probe(changed, info).ok() || !info.native) continue;
    jpeg::Request request = random_window(info);
    const Decoded first = decode(changed, request, 1 + below(20));
    expect(first.status.fault != Fault::internal, first.status.detail);
    select_any_target();
    request.index = first.index;
    const Decoded second = decode(changed, request, 1 + below(20));
    expect(second.status.fault == first.status.fault && second.pixels == first.pixels,
           "a changed file's result depends on the target or the index");
    request.index = index;  // stale
    static_cast<void>(decode(changed, request, 1));
  }
}

void describe(const Path& path, const Buffer& file) {
  constexpr const char* kFaults[] = {"ok",      "missing",     "unreadable", "empty",   "truncated",
                                     "damaged", "unsupported", "too_large",  "internal"};
  jpeg::Info info;
  Decoded decoded{jpeg::probe(file, info), {}, {}};
  const bool probed = decoded.status.ok();
  if (probed && info.native) decoded = decode(file, {0, 0, 1, 1, Colour::rgb, {}}, 1);
  if (probed && !info.native) decoded.status = jpeg::check_complete(file);
  std::printf("%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%zu\t%s\t%s\n", path.stem().c_str(), probed,
              info.height, info.width, info.components, info.precision, info.orientation,
              info.native, decoded.index.size(), kFaults[static_cast<int>(decoded.status.fault)],
              decoded.status.detail.c_str());
}

}  // namespace

int main(int count, char** arguments) {
  expect(count >= 3, "usage: jpeg_check pixels|agree|truncate|mutate|describe FOLDER [N]");
  const std::string mode = arguments[1];
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(arguments[2])) {
    if (entry.path().extension() == ".jpg") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);

  int checked = 0;
  for (const Path& path : paths) {
    context = path.filename();
    const Buffer file = read_file(path);
    if (mode == "pixels") {
      expect(check_pixels(path, file, 6), "it is refused");
    } else if (mode == "agree") {
      if (!check_pixels(path, file, 0)) continue;
    } else if (mode == "truncate") {
      check_truncations(file);
    } else if (mode == "mutate" && count == 4) {
      check_mutations(file, std::atoi(arguments[3]));
    } else {
      expect(mode == "describe", "no such mode");
      describe(path, file);
    }
    ++checked;
  }
  std::printf("%d files checked\n", checked);
}
