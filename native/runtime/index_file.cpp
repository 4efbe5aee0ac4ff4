#include "runtime/index_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "jpeg/jpeg.h"

namespace headrace::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  std::array<char, 8> magic{'H', 'R', 'J', 'P', 'G', 'I', 'D', 'X'};
  uint64_t version = 1;
  uint64_t table = 0;
  uint64_t homes = 0;
};

struct Slot {
  uint64_t key = 0;
  uint64_t place = 0;  // the offset, then the length
};

constexpr int kOffsetBits = 40;
constexpr size_t kLongestIndex = (size_t{1} << 24) - 1;
constexpr size_t kProbes = 64;  // one read; the writer widens the table until that is enough
constexpr size_t kOverhead = sizeof(uint64_t) + sizeof(Slot) * 3 / 2;

uint64_t check_of(Hash key, Bytes index) { return mix(hash_of(index).low ^ key.low) ^ key.high; }

// The bytes read, which are fewer at the end of the file or on an error.
size_t read_at(int descriptor, void* into, size_t size, uint64_t offset) {
  const auto position = static_cast<off_t>(offset);
  return position < 0 ? 0 : std::max<ssize_t>(pread(descriptor, into, size, position), 0);
}

void write_at(int descriptor, const void* data, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    const ssize_t wrote = pwrite(descriptor, static_cast<const char*>(data) + done, size - done,
                                 static_cast<off_t>(offset + done));
    if (wrote < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category());
    done += std::max<ssize_t>(wrote, 0);
  }
}

// Empty if some key would end up too far from its home.
std::vector<Slot> lay_out(std::vector<Slot> slots, uint64_t homes) {
  std::ranges::sort(slots, {}, [&](Slot slot) { return std::pair(slot.key % homes, slot.key); });
  std::vector<Slot> table;
  for (const Slot slot : slots) {
    table.resize(std::max<size_t>(table.size(), slot.key % homes));
    if (table.size() - slot.key % homes >= kProbes) return {};
    table.push_back(slot);
  }
  return table;
}

}  // namespace

std::unique_ptr<IndexFile> IndexFile::open(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<IndexFile> file(new IndexFile(descriptor));
  Header header;
  if (read_at(descriptor, &header, sizeof(header), 0) != sizeof(header) ||
      header.magic != Header().magic || header.version != Header().version || header.homes == 0) {
    return nullptr;
  }
  file->table_ = header.table;
  file->homes_ = header.homes;
  return file;
}

IndexFile::~IndexFile() { close(descriptor_); }

Bytes IndexFile::find(Hash key, Arena& arena) const {
  std::array<Slot, kProbes> slots;
  read_at(descriptor_, slots.data(), sizeof(slots), table_ + key.low % homes_ * sizeof(Slot));
  const auto* slot = std::ranges::find(slots, key.low, &Slot::key);
  if (slot == slots.end()) return {};

  uint64_t check = 0;
  const size_t size = sizeof(check) + (slot->place >> kOffsetBits);
  auto* record = arena.allocate<uint8_t>(size);
  const uint64_t offset = slot->place & ((uint64_t{1} << kOffsetBits) - 1);
  if (read_at(descriptor_, record, size, offset) != size) return {};
  std::memcpy(&check, record, sizeof(check));
  const Bytes index = Bytes(record, size).subspan(sizeof(check));
  return check == check_of(key, index) ? index : Bytes();
}

IndexFileWriter::IndexFileWriter(int descriptor) : descriptor_(descriptor), end_(sizeof(Header)) {}

Status IndexFileWriter::add(Bytes jpeg, Arena& arena, bool& stored) {
  stored = false;
  if (!jpeg::has_signature(jpeg)) return {};
  jpeg::Info info;
  if (Status status = jpeg::probe(jpeg, info); !status.ok()) return status;
  if (!info.native) return jpeg::check_complete(jpeg);
  jpeg::Request pixel;
  pixel.height = pixel.width = 1;
  jpeg::Opened opened;
  if (Status status = jpeg::open(jpeg, pixel, arena, opened); !status.ok()) return status;
  const Bytes index = opened.index;
  if (index.size() > kLongestIndex || !is_affordable(index.size(), kOverhead, jpeg.size())) {
    return {};
  }

  const Hash key = hash_of(jpeg);
  const uint64_t check = check_of(key, index);
  const std::lock_guard lock(mutex_);
  if (end_ >> kOffsetBits != 0) return {};
  stored = true;
  if (!places_.emplace(key.low, end_ | uint64_t{index.size()} << kOffsetBits).second) return {};
  write_at(descriptor_, &check, sizeof(check), end_);
  write_at(descriptor_, index.data(), index.size(), end_ + sizeof(check));
  end_ += sizeof(check) + index.size();
  return {};
}

uint64_t IndexFileWriter::finish() {
  const std::lock_guard lock(mutex_);
  std::vector<Slot> slots;
  slots.reserve(places_.size());
  for (const auto& [key, place] : places_) slots.push_back({key, place});
  Header header;
  header.table = end_;
  header.homes = slots.size();
  std::vector<Slot> table;
  while (table.size() < slots.size()) {
    header.homes += header.homes / 3 + 1;
    table = lay_out(slots, header.homes);
  }
  write_at(descriptor_, table.data(), table.size() * sizeof(Slot), end_);
  write_at(descriptor_, &header, sizeof(header), 0);
  return end_ + table.size() * sizeof(Slot);
}

}  // namespace headrace::runtime
