// Turns the components' samples into the rows of a window, as they are asked for.
#pragma once

#include "core/arena.h"
#include "core/rows.h"
#include "jpeg/samples.h"

namespace headrace::jpeg {

RowSource* open_window(const Source& source, const Request& request, Arena& arena, Timing* timing);

}  // namespace headrace::jpeg
