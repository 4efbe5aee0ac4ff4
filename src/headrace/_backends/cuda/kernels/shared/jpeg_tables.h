// The numbers of libjpeg's encoder.
#pragma once

#include "shared/portable.h"

namespace hr {

// Tables K.1 and K.2 of ITU-T T.81, which are those of quality 50.
constexpr uint8_t kSteps[2][8][8] = {{{16, 11, 10, 16, 24, 40, 51, 61},
                                      {12, 12, 14, 19, 26, 58, 60, 55},
                                      {14, 13, 16, 24, 40, 57, 69, 56},
                                      {14, 17, 22, 29, 51, 87, 80, 62},
                                      {18, 22, 37, 56, 68, 109, 103, 77},
                                      {24, 35, 55, 64, 81, 104, 113, 92},
                                      {49, 64, 78, 87, 103, 121, 120, 101},
                                      {72, 92, 95, 98, 112, 100, 103, 99}},
                                     {{17, 18, 24, 47, 99, 99, 99, 99},
                                      {18, 21, 26, 66, 99, 99, 99, 99},
                                      {24, 26, 56, 99, 99, 99, 99, 99},
                                      {47, 66, 99, 99, 99, 99, 99, 99},
                                      {99, 99, 99, 99, 99, 99, 99, 99},
                                      {99, 99, 99, 99, 99, 99, 99, 99},
                                      {99, 99, 99, 99, 99, 99, 99, 99},
                                      {99, 99, 99, 99, 99, 99, 99, 99}}};

// Table 0 is for luma, and 1 for chroma.
inline int quantiser_step(int table, int y, int x, int quality) {
  const int percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
  const int step = (kSteps[table][y][x] * percent + 50) / 100;
  return step < 1 ? 1 : step > 255 ? 255 : step;
}

// The first half of each frequency's cosine, times 2^13 * sqrt(2). The rest is its mirror image.
constexpr int kCosines[8][4] = {{8192, 8192, 8192, 8192},     {11363, 9633, 6437, 2260},
                                {10703, 4433, -4433, -10703}, {9633, -2259, -11362, -6436},
                                {8192, -8192, -8192, 8192},   {6437, -11362, 2261, 9633},
                                {4433, -10704, 10704, -4433}, {2260, -6436, 9633, -11363}};

}  // namespace hr
