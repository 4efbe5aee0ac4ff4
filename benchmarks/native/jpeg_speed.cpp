// Times the JPEG decoder on the files under a folder, in microseconds of CPU time an image.
//
//   jpeg_speed FOLDER [train|centre|whole] [TARGET] [PASSES]
//
// Each file's best pass counts. It is copied just before it is decoded, as a read would leave it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "core/target.h"
#include "jpeg/jpeg.h"

namespace {

using namespace headrace;

struct Sample {
  std::vector<uint8_t> file, index;
  jpeg::Request request;
};

double cpu_microseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

jpeg::Request choose_window(const std::string& kind, const jpeg::Info& info, std::mt19937& random) {
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * random() / 0x1p32;
  };
  jpeg::Request window{0, 0, info.height, info.width, jpeg::Colour::rgb, {}};
  if (kind == "centre") {
    window.height = window.width = std::max(std::min(info.height, info.width) * 224 / 256, 1);
    window.top = (info.height - window.height) / 2;
    window.left = (info.width - window.width) / 2;
  }
  for (int attempt = 0; kind == "train" && attempt < 10; ++attempt) {
    const double area = uniform(0.08, 1) * info.height * info.width;
    const double aspect = std::exp(uniform(std::log(0.75), std::log(4. / 3)));
    const int height = std::ceil(std::sqrt(area / aspect)),
              width = std::ceil(std::sqrt(area * aspect));
    if (height > info.height || width > info.width) continue;
    const int top = uniform(0, info.height - height + 1), left = uniform(0, info.width - width + 1);
    return {top, left, height, width, jpeg::Colour::rgb, {}};
  }
  return window;
}

double decode(Sample& sample, bool indexed, jpeg::Timing* timing) {
  static Arena arena;
  static std::vector<uint8_t> file;
  file = sample.file;
  sample.request.index = indexed ? sample.index : Bytes{};
  arena.reset();
  const double start = cpu_microseconds();
  jpeg::Opened opened;
  Status status = jpeg::open(file, sample.request, arena, opened, timing);
  if (status.ok()) opened.rows->start(8);
  for (int y = 1; status.ok() && y <= sample.request.height; y += 2)
    status = opened.rows->advance(y + 1);
  const double taken = cpu_microseconds() - start;
  if (!status.ok()) {
    std::fprintf(stderr, "A file does not decode: %s\n", status.detail.c_str());
    std::exit(1);
  }
  if (!indexed) sample.index.assign(opened.index.begin(), opened.index.end());
  return taken;
}

void measure(std::vector<Sample>& samples, bool indexed, int passes) {
  using jpeg::Timing;
  constexpr int64_t Timing::* kStages[] = {&Timing::headers, &Timing::scan, &Timing::entropy,
                                           &Timing::idct, &Timing::colour};
  std::vector<std::vector<double>> best(6, std::vector<double>(samples.size(), 1e30));
  for (int pass = 0; pass < 2 * passes; ++pass) {
    for (size_t i = 0; i < samples.size(); ++i) {
      Timing timing;
      const double taken = decode(samples[i], indexed, pass % 2 ? &timing : nullptr);
      best[5][i] = std::min(best[5][i], taken);
      for (int stage = 0; stage < 5 && pass % 2; ++stage) {
        best[stage][i] = std::min(best[stage][i], timing.*kStages[stage] * 1e-3);
      }
    }
  }
  std::printf("%-9s %-8s", name_of(active_target()).data(), indexed ? "indexed" : "no index");
  for (const std::vector<double>& times : best) {
    double sum = 0;
    for (double time : times) sum += time;
    std::printf(" %8.1f", sum / samples.size());
  }
  std::printf("\n");
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2)
    return std::fputs("usage: jpeg_speed FOLDER [train|centre|whole] [TARGET] [PASSES]\n", stderr),
           2;
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(arguments[1])) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::mt19937 random(1);
  std::vector<Sample> samples;
  for (const auto& path : paths) {
    Sample sample{std::vector<uint8_t>(std::filesystem::file_size(path)), {}, {}};
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(sample.file.data()), sample.file.size());
    jpeg::Info info;
    if (!jpeg::probe(sample.file, info).ok() || !info.native) continue;
    sample.request = choose_window(count > 2 ? arguments[2] : "train", info, random);
    samples.push_back(std::move(sample));
  }

  std::printf("%-18s  headers     scan  entropy     idct   colour    total\n", "");
  const std::string wanted = count > 3 ? arguments[3] : "all";
  for (Target target : available_targets()) {
    if (wanted != "all" && wanted != name_of(target)) continue;
    select_target(target);
    for (bool indexed : {false, true})
      measure(samples, indexed, count > 4 ? std::atoi(arguments[4]) : 3);
  }

  double file_bytes = 0, index_bytes = 0;
  const double start = cpu_microseconds();
  for (const Sample& sample : samples) {
    jpeg::Info info;
    static_cast<void>(jpeg::probe(sample.file, info));
    file_bytes += sample.file.size();
    index_bytes += sample.index.size();
  }
  const double probing = (cpu_microseconds() - start) / samples.size();
  std::printf("%zu files of %.0f kB; probe %.2f; indexes are %.2f%% of the files\n", samples.size(),
              file_bytes / samples.size() / 1000, probing, 100 * index_bytes / file_bytes);
}
