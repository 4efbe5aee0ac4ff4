#include "jpeg/scan.h"

#include <string>

namespace headrace::jpeg {
namespace {

// Where a file was cut and then filled with zeros, those decode as blocks and many are left over.
constexpr uint32_t kMaxBytesInPlaceOfEnd = 4;

std::string at_row(const Header& header, int mcu) {
  return " at row " + std::to_string(mcu / header.mcu_columns * header.mcu_height) + " of " +
         std::to_string(header.info.height);
}

}  // namespace

Status check_scan(const Header& header, const Codes& codes, uint8_t* tables, Arena& arena,
                  CheckedScan& scan) {
  CleanScan& clean = scan.clean;
  // What has a fixed size comes first, so that it has the same address for every file.
  Walk walk{&header, &codes,
            &clean,  arena.allocate<WalkMap>(1),
            tables,  arena.allocate<uint32_t>(Walk::kWalkers * Walk::kLaneRecords),
            nullptr};
  const int interval = header.restart_interval;
  clean.max_restarts = interval == 0 ? 0 : (header.mcus() - 1) / interval;
  clean.restarts = arena.allocate<uint32_t>(clean.max_restarts);
  clean.data = arena.allocate<uint8_t>(header.scan.size() + kSlack);
  walk.points = scan.points = arena.allocate<Point>(header.mcus());
  clean.gaps = arena.allocate<Gap>(header.scan.size() / 2);
  HR_DISPATCH(unstuff)(header.scan.data(), header.scan.size(), clean);

  const auto ends_early = [&](int mcu, bool at_marker) {
    return at_marker
               ? Status{Fault::damaged, "a marker cuts its pixel data short" + at_row(header, mcu)}
               : Status{Fault::truncated, "its pixel data ends" + at_row(header, mcu)};
  };
  if (clean.restarts_in_order < clean.restart_count) {
    return {Fault::damaged,
            "a restart marker is missing or out of order" +
                at_row(header, static_cast<int>(clean.restarts_in_order + 1) * interval)};
  }
  if (clean.restart_count < clean.max_restarts) {
    return ends_early(static_cast<int>(clean.restart_count) * interval, clean.ends_at_marker);
  }

  HR_DISPATCH(walk_scan)(walk);
  switch (walk.outcome) {
    case Walk::Outcome::invalid_code:
      return {Fault::damaged,
              "its pixel data has an invalid code" + at_row(header, walk.failed_mcu)};
    case Walk::Outcome::ends_early:
      return ends_early(walk.failed_mcu,
                        clean.ends_at_marker ||
                            walk.failed_mcu < static_cast<int>(clean.restart_count) * interval);
    case Walk::Outcome::complete:
      break;
  }
  if (!clean.ends_at_marker && clean.size - (walk.end_bit + 7) / 8 > kMaxBytesInPlaceOfEnd) {
    return {Fault::truncated, "its pixel data runs into filler, and has no end marker"};
  }
  return {};
}

}  // namespace headrace::jpeg
