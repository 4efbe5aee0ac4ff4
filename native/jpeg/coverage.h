// What a window of an image depends on.
#pragma once

#include <algorithm>

#include "jpeg/header.h"

namespace headrace::jpeg {

// In MCUs. The ends are exclusive.
struct Area {
  int top, bottom, left, right;
};

// How a component is brought to full size. libjpeg-turbo smooths only where it doubles.
struct Scaling {
  int across, down;
  bool smooth_across, smooth_down;
  int width, height;  // of the component

  Scaling() = default;
  Scaling(const Header& header, const Component& component)
      : across(header.mcu_width / (8 * component.across)),
        down(header.mcu_height / (8 * component.down)),
        width((header.info.width + across - 1) / across),
        height((header.info.height + down - 1) / down) {
    smooth_across = across == 2 && down <= 2 && width > 2;
    smooth_down = down == 2 && (across == 1 || smooth_across);
  }
};

struct Coverage {
  Coverage(const Header& header, const Request& request)
      : components(request.colour == Colour::grey && !header.rgb ? 1 : header.info.components) {
    for (int c = 0; c < components; ++c) {
      scaling[c] = Scaling(header, header.component[c]);
      reach_across |= scaling[c].smooth_across;
      reach_down |= scaling[c].smooth_down;
    }
    const int right = std::min(request.left + request.width + reach_across, header.info.width);
    area = {first_mcu_row(header, request.top),
            last_mcu_row(header, request.top + request.height) + 1,
            std::max(request.left - reach_across, 0) / header.mcu_width,
            (right - 1) / header.mcu_width + 1};
  }

  // Of those that the image's rows from `begin`, or up to `end`, depend on.
  int first_mcu_row(const Header& header, int begin) const {
    return std::max(begin - reach_down, 0) / header.mcu_height;
  }
  int last_mcu_row(const Header& header, int end) const {
    return std::min(end - 1 + reach_down, header.info.height - 1) / header.mcu_height;
  }

  int components;  // that are needed
  Scaling scaling[kMaxComponents];
  int reach_across = 0;  // 1 where a pixel depends on samples that belong to its neighbours
  int reach_down = 0;
  Area area;
};

}  // namespace headrace::jpeg
