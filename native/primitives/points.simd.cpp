#include "primitives/points.h"

namespace headrace::HR_TARGET {
namespace {

// Sizes of 0 stand for any. With known ones, the compiler takes many points at a time.
template <int kRows, int kColumns, bool kDiagonal = false>
void map(const float* __restrict matrix, int64_t m, int64_t n, const float* __restrict in,
         int64_t count, float* __restrict out) {
  m = kRows ? kRows : m;
  n = kColumns ? kColumns : n;
  for (int64_t point = 0; point < count; ++point) {
    for (int64_t i = 0; i < m; ++i) {
      const float *row = matrix + i * (n + 1), *from = in + point * n;
      float sum = kDiagonal ? row[i] * from[i] : row[0] * from[0];
      for (int64_t j = 1; j < n && !kDiagonal; ++j) sum += row[j] * from[j];
      out[point * m + i] = sum + row[n];
    }
  }
}

}  // namespace

void map_points_by(const float* matrix, int64_t m, int64_t n, const float* in, int64_t count,
                   float* out) {
  // Scaling or flipping must not let one coordinate's NaN reach the others.
  bool diagonal = m == n;
  for (int64_t i = 0; i < m && diagonal; ++i) {
    for (int64_t j = 0; j < n; ++j) diagonal &= i == j || matrix[i * (n + 1) + j] == 0;
  }
  auto* loop = diagonal ? map<0, 0, true> : map<0, 0>;
  if (m == 2 && n == 2) loop = diagonal ? map<2, 2, true> : map<2, 2>;
  if (m == 3 && n == 3) loop = diagonal ? map<3, 3, true> : map<3, 3>;
  if (m == 4 && n == 4) loop = diagonal ? map<4, 4, true> : map<4, 4>;
  if (m == 1 && n == 3) loop = map<1, 3>;
  if (m == 2 && n == 3) loop = map<2, 3>;
  loop(matrix, m, n, in, count, out);
}

}  // namespace headrace::HR_TARGET
