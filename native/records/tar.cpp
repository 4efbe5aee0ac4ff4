// Tar archives: ustar, with GNU's and PAX's long names and large sizes.
#include <algorithm>
#include <charconv>

#include "records/scan.h"

namespace headrace::records {
namespace {

constexpr int64_t kMostExtendedBytes = 1 << 20;
constexpr int64_t kMostBytes = int64_t{1} << 55;

std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view until_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<int64_t> number_in(std::string_view text, int base) {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || stop != text.data() + text.size() || value < 0 || value > kMostBytes)
    return {};
  return value;
}

// Octal between spaces, or base 256 after a marker.
std::optional<int64_t> header_number(Bytes field) {
  if (field[0] == 0x80) {
    int64_t value = 0;
    for (const uint8_t byte : field.subspan(1)) {
      if (value > kMostBytes >> 8) return {};
      value = value << 8 | byte;
    }
    return value;
  }
  std::string_view text = until_zero(text_of(field));
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.empty() ? 0 : number_in(text.substr(0, text.find(' ')), 8);
}

std::string name_in(Bytes header) {
  std::string name(until_zero(text_of(header.first(100))));
  // GNU's magic differs in its last byte, and has other fields where the prefix is.
  const bool ustar = until_zero(text_of(header.subspan(257, 6))) == "ustar";
  const std::string prefix(ustar ? until_zero(text_of(header.subspan(345, 155))) : "");
  return prefix.empty() ? name : prefix + '/' + name;
}

// Empty at the line's end.
std::string_view take_word(std::string_view& line) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto first = std::ranges::find_if_not(line, blank);
  const auto last = std::find_if(first, line.end(), blank);
  line = {last, line.end()};
  return {first, last};
}

int64_t in_blocks(int64_t size) { return (size + kTarBlock - 1) / kTarBlock * kTarBlock; }

}  // namespace

std::optional<int64_t> tar_size(Bytes header) {
  if (std::ssize(header) < kTarBlock) return {};
  int sum = 0, high = 0;
  for (const uint8_t byte : header.first(kTarBlock)) {
    sum += byte;
    high += byte >> 7;
  }
  for (const uint8_t byte : header.subspan(148, 8)) sum += ' ' - byte;
  // Some old programs summed signed bytes.
  const std::optional<int64_t> stated = header_number(header.subspan(148, 8));
  if (stated != sum && (stated != sum - 256 * high || stated == 0)) return {};
  return header_number(header.subspan(124, 12));
}

void TarScan::begin_sample(std::string_view key) {
  key_ = key;
  firsts.push_back(std::ssize(kinds));
  key_ends.push_back(std::ssize(keys.append(key)));
}

int64_t TarScan::damage() {
  if (lose()) {
    begin_sample("");
    kinds.push_back(-1);
  }
  next_ = {};
  return kTarBlock;
}

void TarScan::add_kind(std::string_view extension) {
  const auto [place, fresh] =
      known_.try_emplace(std::string(extension), static_cast<int32_t>(known_.size()));
  if (fresh) extensions.push_back(place->first);
  kinds.push_back(place->second);
}

void TarScan::add_member(std::string_view name, int64_t length) {
  const size_t stem = name.rfind('/') + 1, dot = name.find('.', stem);
  if (dot == stem || dot == std::string_view::npos) return;
  if (name.substr(0, dot) != key_) begin_sample(name.substr(0, dot));
  add_kind(name.substr(dot + 1));
  add(position + kTarBlock, length);
}

size_t TarScan::read_index(std::string_view lines, bool named) {
  size_t sound = 0;
  for (size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; ++sound) {
    std::string_view line = lines.substr(0, end);
    lines.remove_prefix(end + 1);
    for (bool first = true;; first = false) {
      const std::string_view extension = take_word(line);
      if (extension.empty()) break;
      const auto offset = number_in(take_word(line), 10);
      const auto length = number_in(take_word(line), 10);
      const std::string_view name = named ? take_word(line) : "";
      if (!offset || !length || (named && name.empty())) return sound;
      if (first) begin_sample(name.substr(0, name.find('.', name.rfind('/') + 1)));
      add_kind(until_zero(extension));
      add(*offset, *length);
    }
  }
  return sound;
}

// Lines of the form "<their length> <key>=<value>\n".
bool TarScan::read_attributes(std::string_view text) {
  while (!text.empty() && text[0] != '\0') {
    const size_t space = text.find(' '), equals = text.find('=');
    const auto length = static_cast<size_t>(number_in(text.substr(0, space), 10).value_or(0));
    if (length > text.size() || space >= equals || equals >= length || text[length - 1] != '\n') {
      return false;
    }
    const std::string_view key = text.substr(space + 1, equals - space - 1);
    const std::string_view value = text.substr(equals + 1, length - equals - 2);
    if ((key == "path" && !next_.sparse) || key == "GNU.sparse.name") next_.name = value;
    if (key == "size") next_.size = number_in(value, 10);
    next_.sparse |= key.starts_with("GNU.sparse.");
    text.remove_prefix(length);
  }
  return true;
}

int64_t TarScan::step(Bytes rest) {
  const Bytes header = rest.first(std::min(std::ssize(rest), kTarBlock));
  // Archives that were joined go on behind the first one's end.
  if (std::ranges::all_of(header, [](uint8_t byte) { return byte == 0; })) {
    closed = true;
    return kTarBlock;
  }
  closed = false;
  const std::optional<int64_t> stated = tar_size(header);
  if (!stated) return damage();
  lost_ = false;

  const uint8_t type = header[156];
  if (type == 'L' || type == 'x' || type == 'X') {
    if (*stated > size - position - kTarBlock) return damage();
    if (*stated > kMostExtendedBytes) return damage() + in_blocks(*stated);
    if (kTarBlock + *stated > std::ssize(rest)) {
      needed = kTarBlock + *stated;
      return 0;
    }
    const std::string_view text = text_of(rest.subspan(kTarBlock, *stated));
    if (type == 'L') {
      next_.name = until_zero(text);
    } else if (!read_attributes(text)) {
      return damage();
    }
    return kTarBlock + in_blocks(*stated);
  }
  if (type == 'K' || type == 'g') return kTarBlock + in_blocks(*stated);

  // Links, devices and folders have no content, whatever their size says.
  const int64_t length = type >= '1' && type <= '6' ? 0 : next_.size.value_or(*stated);
  if (type == '0' || type == '\0' || type == '7' || type == 'S') {
    const bool whole = type != 'S' && !next_.sparse && length <= size - position - kTarBlock;
    add_member(next_.name.empty() ? name_in(header) : next_.name, whole ? length : -1);
  }
  next_ = {};
  return kTarBlock + in_blocks(length);
}

}  // namespace headrace::records
