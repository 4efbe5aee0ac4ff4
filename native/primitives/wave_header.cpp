// Finds the sound in a WAV or RF64 file.
#include <algorithm>
#include <string_view>

#include "primitives/pcm.h"

namespace headrace::primitives {
namespace {

bool has_tag(Bytes data, int64_t at, std::string_view tag) {
  return at + std::ssize(tag) <= std::ssize(data) &&
         std::equal(tag.begin(), tag.end(), data.begin() + at);
}

int64_t number(Bytes data, int64_t at, int size) {
  uint64_t value = 0;
  for (int i = 0; i < size; ++i) value |= uint64_t{data[at + i]} << (8 * i);
  return static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX));
}

// A program that writes to a pipe cannot go back to fill in the length. It puts a number at or just
// under 2 or 4 GiB there.
bool is_placeholder(int64_t size) {
  return (size >= 0x7FFF0000 && size <= 0x80000000) || (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

Wave read_format(Bytes chunk) {
  Wave wave{.channels = number(chunk, 2, 2), .rate = number(chunk, 4, 4)};
  int64_t kind = number(chunk, 0, 2);
  if (kind == 0xFFFE && chunk.size() >= 26) kind = number(chunk, 24, 2);
  const int64_t bytes = (number(chunk, 14, 2) + 7) / 8;
  if (number(chunk, 12, 2) != bytes * wave.channels) return wave;
  if (kind == 1 && bytes <= 4) wave.coding = static_cast<Coding>(bytes);
  if (kind == 3 && bytes == 4) wave.coding = Coding::f32;
  if (kind == 3 && bytes == 8) wave.coding = Coding::f64;
  return wave;
}

Status measure(Wave& wave, int64_t size, bool open_ended, int64_t file_size) {
  if (wave.channels == 0 || wave.rate == 0) {
    return {Fault::damaged, "its header gives " + std::to_string(wave.channels) + " channels at " +
                                std::to_string(wave.rate) + " Hz"};
  }
  const int64_t present = file_size - wave.offset;
  if (size > present && !open_ended) {
    return {Fault::truncated, "its header promises " + std::to_string(size) +
                                  " bytes of sound, and " + std::to_string(present) + " are there"};
  }
  if (wave.coding != Coding::other) {
    wave.frames = (open_ended ? present : size) / (size_of(wave.coding) * wave.channels);
  }
  return {};
}

}  // namespace

Status probe_wave(Bytes start, int64_t file_size, Wave& wave) {
  wave = {};
  const bool wide = has_tag(start, 0, "RF64") || has_tag(start, 0, "BW64");
  if (!(wide || has_tag(start, 0, "RIFF")) || !has_tag(start, 8, "WAVE")) return {};
  int64_t whole = number(start, 4, 4), wide_size = -1;
  Wave found;
  bool described = false;
  for (int64_t at = 12; at + 8 <= std::ssize(start);) {
    const int64_t body = at + 8;
    int64_t size = number(start, at + 4, 4);
    if (has_tag(start, at, "data")) {
      if (!described) return {};
      bool open_ended = is_placeholder(size) && !(size <= file_size - body && whole > at + size);
      if (wide_size >= 0 && size == 0xFFFFFFFF) {
        size = wide_size;
        open_ended = size == INT64_MAX;
      }
      // A recorder that was stopped short leaves the header of an empty file.
      open_ended |= size == 0 && (whole <= at || is_placeholder(whole));
      found.offset = body;
      const Status status = measure(found, size, open_ended, file_size);
      if (status.ok()) wave = found;
      return status;
    }
    if (size > std::ssize(start) - body) break;
    if (has_tag(start, at, "fmt ") && size >= 16) {
      found = read_format(start.subspan(body, size));
      described = true;
    } else if (wide && has_tag(start, at, "ds64") && size >= 16) {
      whole = number(start, body, 8);
      wide_size = number(start, body + 8, 8);
    }
    at = body + size;
    // Some writers leave out the byte that should follow a chunk of odd size.
    if (size % 2 == 1 && !has_tag(start, at, "data") && !has_tag(start, at, "fmt ")) ++at;
  }
  if (whole > file_size - 8 && std::ssize(start) == file_size) {
    return {Fault::truncated, "it ends before its sound begins"};
  }
  return {};
}

}  // namespace headrace::primitives
