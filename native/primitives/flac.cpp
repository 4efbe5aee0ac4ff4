// A FLAC file's header, and the frames around its subframes.
#include "primitives/flac.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/call.h"

namespace headrace::primitives {
namespace {

// More than usual files hold. Others go to a library, which takes memory only as sound appears.
constexpr int64_t kValuesAByte = 32;
constexpr int64_t kMostValues = int64_t{1} << 30;

int64_t big_endian(Bytes data, int64_t at, int size) {
  int64_t value = 0;
  for (int i = 0; i < size; ++i) value = value << 8 | data[at + i];
  return value;
}

struct Stream {
  int64_t start, longest, rate, channels, bits, frames;
};

std::optional<Stream> read_stream(Bytes file) {
  if (file.size() < 42 || big_endian(file, 0, 4) != 0x664C6143 ||
      (big_endian(file, 4, 4) & 0x7FFFFFFF) != 34) {
    return {};
  }
  int64_t start = 4;
  for (bool last = false; !last; start += 4 + big_endian(file, start + 1, 3)) {
    if (start + 4 > std::ssize(file)) return {};
    last = file[start] >= 128;
  }
  const int64_t form = big_endian(file, 18, 4);
  const Stream stream{.start = start,
                      .longest = big_endian(file, 10, 2),
                      .rate = form >> 12,
                      .channels = (form >> 9 & 7) + 1,
                      .bits = (form >> 4 & 31) + 1,
                      .frames = big_endian(file, 21, 5) & ((int64_t{1} << 36) - 1)};
  const int64_t room = std::min((std::ssize(file) - start) * kValuesAByte, kMostValues);
  const bool usual = stream.rate > 0 && stream.bits >= 4 && stream.bits <= 24 &&
                     stream.longest >= 16 && stream.frames > 0 &&
                     stream.frames * stream.channels <= room;
  if (!usual || big_endian(file, start, 1) != 0xFF) return {};
  return stream;
}

// Table n has the checksum of a byte with n zeros after it.
constexpr auto kCrc = [] {
  std::array<std::array<uint16_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1 ^ (crc >> 15) * 0x8005) & 0xFFFF;
      table[byte] = static_cast<uint16_t>(crc);
    }
  }
  return tables;
}();

uint32_t checksum(Bytes data) {
  uint32_t crc = 0;
  for (; data.size() >= 8; data = data.subspan(8)) {
    uint32_t rest = 0;
    for (size_t i = 2; i < 8; ++i) rest ^= kCrc[7 - i][data[i]];
    crc = rest ^ kCrc[7][data[0] ^ crc >> 8] ^ kCrc[6][data[1] ^ (crc & 255)];
  }
  for (const uint8_t byte : data) crc = (crc & 255) << 8 ^ kCrc[0][byte ^ crc >> 8];
  return crc;
}

struct Frame {
  int64_t header_bytes, count, channels;
  int stereo, bits;  // 0 bits are the stream's
};

Frame read_frame(Bytes data) {
  constexpr std::array<int, 8> kBits{0, 8, 12, -1, 16, 20, 24, 32};
  std::array<uint8_t, 20> head{};
  std::copy_n(data.begin(), std::min(data.size(), head.size()), head.begin());
  const int size = head[2] >> 4, rate = head[2] & 15, layout = head[3] >> 4;
  if (head[0] != 0xFF || head[1] >> 1 != 0x7C || size == 0 || layout > 10) return {};
  int64_t at = 4 + std::max(std::countl_one(head[4]), 1);
  int64_t count = size == 1 ? 192 : int64_t{size < 6 ? 144 : 1} << size;
  if (size == 6 || size == 7) {
    count = big_endian(head, at, size - 5) + 1;
    at += size - 5;
  }
  if (rate >= 12) at += rate == 12 ? 1 : 2;
  return {at + 1, count, layout < 8 ? layout + 1 : 2, std::max(layout - 7, 0),
          kBits[head[3] >> 1 & 7]};
}

}  // namespace

void probe_flac(Bytes file, Wave& wave) {
  if (const auto stream = read_stream(file)) {
    wave = {Coding::flac, 0, stream->frames, stream->channels, stream->rate};
  }
}

FlacBlocks::FlacBlocks(Bytes file, Arena& arena) : file_(file) {
  const Stream stream = read_stream(file).value_or(Stream{});
  require(stream.frames > 0, "a FLAC file that was probed");
  at_ = stream.start;
  channels_ = stream.channels;
  longest_ = stream.longest;
  promised_ = stream.frames;
  bits_ = static_cast<int>(stream.bits);
  const int64_t room = kFlacHistory + longest_ * channels_;
  planes_ = arena.allocate<int32_t>(room);
  std::fill_n(planes_, room, 0);
  planes_ += kFlacHistory;
  joined_ = arena.allocate<int32_t>(room);
}

Status FlacBlocks::next(std::span<const int32_t>& values) {
  const Bytes rest = file_.subspan(at_);
  const Frame frame = read_frame(rest);
  FlacBits in{rest.data(), std::ssize(rest), 8 * frame.header_bytes};
  bool valid = frame.channels == channels_ && frame.count <= longest_ &&
               (frame.bits == 0 || frame.bits == bits_);
  const int side = frame.stereo == 2 ? 0 : 1;  // which has a bit more
  for (int64_t channel = 0; valid && channel < channels_; ++channel) {
    const int bits = bits_ + (frame.stereo != 0 && channel == side ? 1 : 0);
    valid = HR_DISPATCH(read_subframe)(in, bits, frame.count, planes_ + channel * longest_);
  }
  const int64_t size = (in.position + 7) / 8 + 2;
  if (size > in.size || in.size < 8) {
    return {Fault::truncated, "its header promises " + std::to_string(promised_) +
                                  " samples, and " + std::to_string(decoded_) + " can be decoded"};
  }
  if (!valid || checksum(rest.first(size)) != 0) {
    return {Fault::damaged, "its frame at byte " + std::to_string(at_) + " fails its checks"};
  }
  const auto join = HR_DISPATCH(join_subframes);
  join(planes_, longest_, channels_, frame.stereo, 32 - bits_, frame.count, joined_);
  values = {joined_, static_cast<size_t>(frame.count * channels_)};
  at_ += size;
  decoded_ += frame.count;
  return {};
}

}  // namespace headrace::primitives
