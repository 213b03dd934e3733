/* The OpenMP ways to count, gather, scan, select and bin. */

#include <omp.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_THREADS = 1024, BINS = 256 };

/* Where the share of `thread` starts. */
static size_t share(size_t n, int thread) {
    return n * (size_t)thread / (size_t)omp_get_num_threads();
}

void iota(uint32_t *restrict out, size_t n) {
#pragma omp parallel for simd schedule(static)
    for (size_t i = 0; i < n; i++) out[i] = (uint32_t)i;
}

void gather(const float *restrict in, const uint32_t *restrict order, float *restrict out, size_t n) {
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < n; i++) out[i] = in[order[i]];
}

#define SCANS(T, NAME)                                                              \
    static void NAME##_from(T sum, const T *restrict in, T *restrict out, size_t n) { \
        _Pragma("omp simd reduction(inscan, + : sum)")                              \
        for (size_t i = 0; i < n; i++) {                                            \
            sum += in[i];                                                           \
            _Pragma("omp scan inclusive(sum)")                                      \
            out[i] = sum;                                                           \
        }                                                                           \
    }                                                                               \
    void NAME##_simd(const T *restrict in, T *restrict out, size_t n) {             \
        NAME##_from(0, in, out, n);                                                 \
    }                                                                               \
    void NAME##_parallel(const T *restrict in, T *restrict out, size_t n) {         \
        T totals[MOST_THREADS];                                                     \
        _Pragma("omp parallel") {                                                   \
            const int thread = omp_get_thread_num();                                \
            const size_t start = share(n, thread), end = share(n, thread + 1);      \
            T sum = 0, carry = 0;                                                   \
            _Pragma("omp simd reduction(+ : sum)")                                  \
            for (size_t i = start; i < end; i++) sum += in[i];                      \
            totals[thread] = sum;                                                   \
            _Pragma("omp barrier")                                                  \
            for (int other = 0; other < thread; other++) carry += totals[other];    \
            NAME##_from(carry, in + start, out + start, end - start);               \
        }                                                                           \
    }

SCANS(float, scan_f32)
SCANS(uint32_t, scan_u32)

/* Moves the values below `limit` to the front of `out`, with no branch on them. A partition puts the others
   behind. Returns the number in front. */
size_t select_below(const float *restrict in, float *restrict out, size_t n, float limit, _Bool partition) {
    size_t counts[MOST_THREADS], total = 0;
#pragma omp parallel
    {
        const int thread = omp_get_thread_num();
        const size_t start = share(n, thread), end = share(n, thread + 1);
        uint32_t kept = 0;
        for (size_t i = start; i < end; i++) kept += in[i] < limit;
        counts[thread] = kept;
#pragma omp atomic
        total += kept;
#pragma omp barrier
        size_t front = 0;
        for (int other = 0; other < thread; other++) front += counts[other];
        if (partition) {
            size_t back = total + start - front;
            for (size_t i = start; i < end; i++) {
                const size_t keep = in[i] < limit;
                out[back ^ ((front ^ back) & -keep)] = in[i];
                front += keep;
                back += 1 - keep;
            }
        } else {
            for (size_t i = start, last = front + kept; front < last; i++) {
                out[front] = in[i];
                front += in[i] < limit;
            }
        }
    }
    return total;
}

/* `BINS` bins from 0 to 1. */
void histogram(const float *restrict in, uint64_t *restrict counts, size_t n) {
    for (size_t bin = 0; bin < BINS; bin++) counts[bin] = 0;
#pragma omp parallel for schedule(static) reduction(+ : counts[:BINS])
    for (size_t i = 0; i < n; i++) {
        if (in[i] >= 0.0f && in[i] < 1.0f) counts[(int32_t)(in[i] * BINS)]++;
    }
}
