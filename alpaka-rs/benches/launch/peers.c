// The launch benchmark's peers in OpenMP.

#include <math.h>
#include <omp.h>
#include <stddef.h>

// Each thread adds one to its own counter, `pitch` counters from the last.
void openmp_fork_join(size_t *counters, size_t pitch, int threads) {
#pragma omp parallel num_threads(threads)
    counters[(size_t)omp_get_thread_num() * pitch]++;
}

// The test kit's `large_helper` on each element.
void openmp_helper(size_t n, const float *restrict x, float *restrict y) {
#pragma omp parallel for simd schedule(simd : static)
    for (size_t i = 0; i < n; i++) {
        float a = 1, b = 2, c = 3, d = 4;
#pragma GCC unroll 16
        for (int term = 0; term < 16; term++) {
            a = fmaf(a, x[i], (float)term), b = fmaf(b, x[i], (float)term);
            c = fmaf(c, x[i], (float)term), d = fmaf(d, x[i], (float)term);
        }
        y[i] = (a + b) + (c + d);
    }
}
