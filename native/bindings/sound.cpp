// The headers of a batch of sound files.
#include "bindings/casts.h"
#include "primitives/flac.h"

namespace headrace::bindings {
namespace {

nb::tuple probe_waves(const SamplesHandle& starts, const runtime::Column& file_sizes) {
  const auto& rows = starts.samples.rows;
  std::vector<int64_t> coding(rows.size()), offset(rows.size()), frames(rows.size());
  std::vector<int64_t> channels(rows.size()), rate(rows.size());
  nb::list others, failures;
  for (size_t row = 0; row < rows.size(); ++row) {
    primitives::Wave wave;
    const int64_t size = std::max<int64_t>(file_sizes.whole(row), std::ssize(rows[row]));
    if (const Status status = probe_wave(rows[row], size, wave); !status.ok()) {
      failures.append(nb::make_tuple(row, name_of(status.fault), status.detail));
    } else if (wave.coding == primitives::Coding::other) {
      if (size == std::ssize(rows[row])) probe_flac(rows[row], wave);
      if (wave.coding == primitives::Coding::other) others.append(row);
    }
    coding[row] = static_cast<int64_t>(wave.coding);
    offset[row] = wave.offset;
    frames[row] = wave.frames;
    channels[row] = wave.channels;
    rate[row] = wave.rate;
  }
  const nb::tuple columns = nb::make_tuple(
      to_array(std::move(coding)), to_array(std::move(offset)), to_array(std::move(frames)),
      to_array(std::move(channels)), to_array(std::move(rate)));
  return nb::make_tuple(columns, others, failures);
}

}  // namespace

void bind_sound(nb::module_& module) { module.def("probe_waves", probe_waves); }

}  // namespace headrace::bindings
