// The pic example's kernels, and element-wise maths, in C with OpenMP.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

static inline float interpolate(const float *field, int32_t first, float x, float y) {
  const float left = 1.0f - x, below = 1.0f - y;
  return left * below * field[first] + x * below * field[first + 2] + left * y * field[first + 4] +
         x * y * field[first + 6];
}

void push(size_t n, int32_t *restrict cell, float *restrict x, float *restrict y, float *restrict vx,
          float *restrict vy, const float *restrict field, int32_t side) {
#pragma omp parallel for simd
  for (size_t i = 0; i < n; i++) {
    const int32_t from = cell[i];
    const float u = vx[i] + interpolate(field, 8 * from, x[i], y[i]);
    const float v = vy[i] + interpolate(field + 1, 8 * from, x[i], y[i]);
    const float right = floorf(x[i] + u), up = floorf(y[i] + v);
    vx[i] = u;
    vy[i] = v;
    x[i] += u - right;
    y[i] += v - up;
    cell[i] = ((from + (int32_t)up * side) & (side * side - side)) | ((from + (int32_t)right) & (side - 1));
  }
}

void deposit(size_t n, const int32_t *restrict cell, const float *restrict x, const float *restrict y,
             float *restrict charge, size_t len) {
#pragma omp parallel for reduction(+ : charge[:len])
  for (size_t i = 0; i < n; i++) {
    const float left = 1.0f - x[i], below = 1.0f - y[i];
    const float weights[4] = {left * below, x[i] * below, left * y[i], x[i] * y[i]};
    float *corners = charge + 4 * (size_t)cell[i];
    for (int corner = 0; corner < 4; corner++) corners[corner] += weights[corner];
  }
}

#define MAP(function, type)                                                     \
  void map_##function(size_t n, const type *restrict x, type *restrict y) {     \
    _Pragma("omp parallel for simd") for (size_t i = 0; i < n; i++) y[i] = function(x[i]); \
  }
MAP(expf, float)
MAP(logf, float)
MAP(sinf, float)
MAP(cosf, float)
MAP(exp, double)
MAP(log, double)
MAP(sin, double)
MAP(cos, double)
