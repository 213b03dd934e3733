// The loops that a C programmer would write, with and without OpenMP.

#include <stddef.h>

void serial_triad(size_t n, float *restrict a, const float *restrict b, const float *restrict c, float s) {
    for (size_t i = 0; i < n; i++) a[i] = b[i] + s * c[i];
}

void openmp_triad(size_t n, float *restrict a, const float *restrict b, const float *restrict c, float s) {
#pragma omp parallel for simd schedule(simd : static)
    for (size_t i = 0; i < n; i++) a[i] = b[i] + s * c[i];
}

void serial_axpy(size_t n, float s, const float *restrict x, float *restrict y) {
    for (size_t i = 0; i < n; i++) y[i] += s * x[i];
}

void openmp_axpy(size_t n, float s, const float *restrict x, float *restrict y) {
#pragma omp parallel for simd schedule(simd : static)
    for (size_t i = 0; i < n; i++) y[i] += s * x[i];
}

float serial_dot(size_t n, const float *x, const float *y) {
    float total = 0;
    for (size_t i = 0; i < n; i++) total += x[i] * y[i];
    return total;
}

float openmp_dot(size_t n, const float *x, const float *y) {
    float total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (size_t i = 0; i < n; i++) total += x[i] * y[i];
    return total;
}
