// Replaces each integer by its entry in a table.
#include "primitives/lookup.h"

#include <algorithm>
#include <cstring>

#include "kernels/loops.h"
#include "primitives/elements.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kWorthSplitting = 1024;  // elements, for which a table is split into its bytes

// Calls `body` with the size of an entry as a constant.
template <class Body>
void with_size(int64_t size, Body body) {
  if (size == 1) return body(std::integral_constant<size_t, 1>{});
  if (size == 2) return body(std::integral_constant<size_t, 2>{});
  if (size == 4) return body(std::integral_constant<size_t, 4>{});
  body(std::integral_constant<size_t, 8>{});
}

template <size_t kSize, class Channels>
void copy_entries(const uint8_t* __restrict in, const uint8_t* __restrict tables, Channels channels,
                  uint8_t* __restrict out, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i += channels) {
    for (int64_t c = 0; c < channels; ++c) {
      std::memcpy(out + (i + c) * kSize, tables + (256 * c + in[i + c]) * kSize, kSize);
    }
  }
}

template <class Index, size_t kSize>
void copy_clamped(const uint8_t* in, const uint8_t* tables, int64_t entries, int64_t channels,
                  uint8_t* out, int64_t count) {
  for (int64_t c = 0; c < channels; ++c, tables += entries * kSize) {
    for (int64_t i = c; i < count; i += channels) {
      Index index;
      std::memcpy(&index, in + i * sizeof(Index), sizeof(Index));
      const uint64_t entry = std::min<uint64_t>(index, entries - 1);
      std::memcpy(out + i * kSize, tables + entry * kSize, kSize);
    }
  }
}

// In: integers, and a table, or one for each index of an axis. Numbers: that axis.
Status lookup(const Call& call) {
  require(call.in.size() == 2 && call.out.size() == 1, "lookup's operands");
  const Tensor &in = call.in[0], &table = call.in[1], &out = call.out[0];
  require(in.count() == out.count() && table.dtype == out.dtype, "lookup's result");
  require((table.rank == 1 || table.rank == 2) && table.count() > 0, "lookup's table");
  const int64_t entries = table.shape[table.rank - 1], tables = table.count() / entries;
  const int64_t size = size_of(out.dtype), index_size = size_of(in.dtype);

  // Either the tables take turns within one run, or each run has one.
  int64_t run = in.count(), channels = 1;
  if (tables > 1) {
    const int64_t axis = call.whole(0);
    require(axis >= 0 && axis < in.rank && in.shape[axis] == tables, "lookup's axis");
    const int64_t inner = in.stride[axis] / index_size;
    inner == 1 ? channels = tables : run = inner;
  }
  for (int64_t first = 0; first < in.count(); first += run) {
    const uint8_t* from = in.data + first * index_size;
    const uint8_t* own = table.data + first / run % tables * entries * size;
    uint8_t* to = out.data + first * size;
    if (in.dtype == DType::u8 && (entries == 256 || (entries > 256 && channels == 1))) {
      look_up_bytes(from, own, size, channels, to, run, call.cold);
      continue;
    }
    with_type<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t>(
        in.dtype == DType::boolean ? DType::u8 : in.dtype, [&]<class Index>(Index) {
          with_size(size, [&](auto bytes) {
            copy_clamped<Index, bytes>(from, own, entries, channels, to, run);
          });
        });
  }
  return {};
}
HR_KERNEL(lookup);

}  // namespace

void look_up_bytes(const uint8_t* in, const uint8_t* tables, int64_t size, int64_t channels,
                   uint8_t* out, int64_t count, bool cold) {
  int64_t done = size == 1 ? HR_DISPATCH(permute_bytes)(in, tables, channels, out, count) : 0;
  if (size == 4 && channels == 1 && count >= kWorthSplitting) {
    const uintptr_t to_line = -reinterpret_cast<uintptr_t>(out) % 64;
    const bool streams = cold && 4 * count >= kernels::kStreamingBytes && to_line % 4 == 0;
    done = static_cast<int64_t>(to_line / 4);
    copy_entries<4>(in, tables, 1, out, done);
    done += HR_DISPATCH(permute_words)(in + done, tables, out + 4 * done, count - done, streams);
    if (streams) HR_DISPATCH(kCastLoops).end_streaming();
  }
  with_size(size, [&](auto bytes) {
    const auto rest = [&](auto interleaved) {
      copy_entries<bytes>(in + done, tables, interleaved, out + done * size, count - done);
    };
    if (channels == 1) return rest(std::integral_constant<int64_t, 1>{});
    if (channels == 3) return rest(std::integral_constant<int64_t, 3>{});
    rest(channels);
  });
}

int64_t lookup_cost(int64_t size) {
  const Target target = active_target();
  if (target == Target::avx512) return size == 1 ? 2 : size == 4 ? 4 : 32;
  return target == Target::avx2 ? 16 : 8;
}

}  // namespace headrace::primitives
