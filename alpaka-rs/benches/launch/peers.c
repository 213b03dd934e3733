// OpenMP's fork and join.

#include <omp.h>
#include <stddef.h>

// Each thread adds one to its own counter, `pitch` counters from the last.
void openmp_fork_join(size_t *counters, size_t pitch, int threads) {
#pragma omp parallel num_threads(threads)
    counters[(size_t)omp_get_thread_num() * pitch]++;
}
