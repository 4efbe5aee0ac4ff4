// Any bytes as a WAV or FLAC file. Every CPU target must make the same of them.
#include <cstdlib>
#include <vector>

#include "primitives/flac.h"

using namespace headrace;
using namespace headrace::primitives;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Arena arena;
  const Bytes file(data, size);
  Wave wave;
  if (probe_wave(file, std::ssize(file), wave).ok() && wave.coding != Coding::other) {
    std::vector<float> values(wave.frames * wave.channels);
    HR_DISPATCH(pcm_to_floats)(data + wave.offset, wave.coding, std::ssize(values), values.data());
  }

  wave = {};
  probe_flac(file, wave);
  if (wave.coding != Coding::flac) return 0;
  std::vector<std::vector<int32_t>> results;
  for (const Target target : available_targets()) {
    select_target(target);
    arena.reset();
    FlacBlocks blocks(file, arena);
    auto& all = results.emplace_back();
    std::span<const int32_t> values;
    while (std::ssize(all) < wave.frames * wave.channels && blocks.next(values).ok()) {
      all.insert(all.end(), values.begin(), values.end());
    }
    if (all != results.front()) std::abort();
  }
  return 0;
}
