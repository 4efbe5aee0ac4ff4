// Drives the readers, the workers and the pool hard, for the sanitizers to watch.
//
// usage: runtime_check FOLDER, which holds JPEGs with Pillow's RGB pixels beside them as NAME.rgb
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "jpeg/jpeg.h"
#include "runtime/reader.h"
#include "runtime/workers.h"

namespace {

using namespace headrace;
using namespace headrace::runtime;

void check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::abort();
}

struct Rig {
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  std::shared_ptr<Events> events = std::make_shared<Events>();
  std::shared_ptr<Readers> readers = std::make_shared<Readers>(3);
  std::shared_ptr<IndexMemory> memory = std::make_shared<IndexMemory>();
  std::shared_ptr<IndexCache> index;
  Workers workers{4, {}};

  ~Rig() { readers->stop(); }

  void await(const Task& task) const {
    for (uint64_t seen = events->count(); !task.passed(); seen = events->count()) {
      events->wait(seen, 60);
    }
  }
};

struct Decoding {
  std::vector<std::string> paths;
  Samples encoded;
  Samples pixels;
  std::shared_ptr<Job> job;
};

Decoding start(Rig& rig, std::vector<std::string> paths) {
  const size_t rows = paths.size();
  const auto read = std::make_shared<Read>(paths, rig.pool, rig.events);
  rig.readers->submit(read);
  rig.await(*read);
  check(read->failures().empty(), "the files are read");
  Decoding decoding{std::move(paths), read->take(), {}, {}};

  std::vector<double> sizes, heights, widths;
  for (const Bytes file : decoding.encoded.rows) {
    jpeg::Info info;
    check(jpeg::probe(file, info).ok(), "the headers are read");
    sizes.push_back(static_cast<double>(file.size()));
    heights.push_back(info.height);
    widths.push_back(info.width);
  }
  const std::vector<Column> shape{Column(heights), Column(widths), 3};
  decoding.pixels = allocate(*rig.pool, rows, shape, 1);

  KernelStep copy;
  copy.in = 1;
  copy.out = 2;
  for (int axis = 0; axis < 3; ++axis) copy.in_view.push_back({axis, 0, shape[axis], 0});
  copy.out_view = copy.in_view;
  Program program;
  program.index = rig.index;
  program.slots = {{DType::u8, {Column(sizes)}, decoding.encoded.rows},
                   {DType::u8, shape, {}},
                   {DType::u8, shape, decoding.pixels.rows}};
  program.steps = {DecodeStep{0, 1, 0, shape[0], shape[1], 1, 0, 0}, copy};
  decoding.job = std::make_shared<Job>(std::move(program), rows, std::vector<size_t>{}, rig.events);
  decoding.pixels.buffers[0]->set_fence(decoding.job);
  rig.workers.submit(decoding.job);
  return decoding;
}

void verify(const Rig& rig, const Decoding& decoding) {
  rig.await(*decoding.job);
  check(decoding.job->failures().empty(), "the files are decoded");
  for (size_t row = 0; row < decoding.paths.size(); ++row) {
    std::ifstream file(decoding.paths[row] + ".rgb", std::ios::binary);
    const std::vector<uint8_t> wanted{std::istreambuf_iterator<char>(file), {}};
    check(std::ranges::equal(decoding.pixels.rows[row], wanted), "the pixels are Pillow's");
  }
}

// Writes an index of half of the files, and damages it in odd rounds.
std::string store(Rig& rig, const std::vector<std::string>& files, std::mt19937& random,
                  int round) {
  std::string path = files[0] + ".index";
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
  const auto read = std::make_shared<Read>(files, rig.pool, rig.events);
  rig.readers->submit(read);
  rig.await(*read);
  const Samples encoded = read->take();
  IndexFileWriter writer(descriptor);
  Arena arena;
  int count = 0;
  for (size_t row = 0; row < files.size(); row += 2) {
    bool stored = false;
    check(writer.add(encoded.rows[row], arena, stored).ok(), "the files are indexed");
    count += stored;
  }
  check(count > 0, "some files afford an index");
  const uint64_t size = writer.finish();
  for (int i = 0; i < round % 2 * round; ++i) {
    const uint64_t junk = random();
    check(pwrite(descriptor, &junk, 1, static_cast<off_t>(random() % size)) == 1, "it is damaged");
  }
  close(descriptor);
  return path;
}

void check_fence() {
  struct Gate : Fence {
    bool open = false;
    bool passed() const override { return open; }
  };
  const auto pool = std::make_shared<Pool>();
  const auto gate = std::make_shared<Gate>();
  std::shared_ptr<Buffer> buffer = pool->acquire(1000);
  const uint8_t* address = buffer->data();
  buffer->set_fence(gate);
  buffer.reset();
  const std::shared_ptr<Buffer> other = pool->acquire(1000);
  check(other->data() != address, "a fenced buffer is not reused");
  gate->open = true;
  check(pool->acquire(1000)->data() == address, "it is once the fence has passed");
}

}  // namespace

int main(int argc, char** argv) {
  check(argc == 2, "a folder is given");
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    if (entry.path().extension() == ".jpg") files.push_back(entry.path());
  }
  check_fence();

  std::mt19937 random(1);
  int verified = 0;
  for (int round = 0; round < 20; ++round) {
    Rig rig;
    rig.memory->set_limit(round % 3 == 0 ? 1000 : 1 << 20);
    rig.index =
        std::make_shared<IndexCache>(rig.memory, std::vector{store(rig, files, random, round)});
    std::deque<Decoding> flying;
    for (int batch = 0; batch < 12; ++batch) {
      std::ranges::shuffle(files, random);
      const auto count = static_cast<ptrdiff_t>(random() % files.size());
      flying.push_back(start(rig, {files.begin(), files.begin() + count}));
      rig.pool->tick();
      if (flying.size() < 4) continue;
      if (random() % 4 == 0) {
        flying.front().job->abandon();
      } else {
        verify(rig, flying.front());
        ++verified;
      }
      flying.pop_front();
    }
    // Stop with reads and jobs in flight.
    rig.readers->submit(std::make_shared<Read>(files, rig.pool, rig.events));
    rig.workers.stop();
    rig.pool->close();
  }
  std::printf("verified %d batches\n", verified);
}
