// OpenBLAS behind the signatures of peers.c, on one thread and on all. Its wheel adds the prefix.

#include <stddef.h>

void scipy_cblas_saxpy(int n, float s, const float *x, int x_step, float *y, int y_step);
float scipy_cblas_sdot(int n, const float *x, int x_step, const float *y, int y_step);
void scipy_openblas_set_num_threads(int threads);
int scipy_openblas_get_num_procs(void);

static void use_threads(int all) {
    static int current = -1;
    if (all != current) scipy_openblas_set_num_threads(all ? scipy_openblas_get_num_procs() : 1);
    current = all;
}

void serial_axpy(size_t n, float s, const float *x, float *y) {
    use_threads(0);
    scipy_cblas_saxpy((int)n, s, x, 1, y, 1);
}

void threaded_axpy(size_t n, float s, const float *x, float *y) {
    use_threads(1);
    scipy_cblas_saxpy((int)n, s, x, 1, y, 1);
}

float threaded_dot(size_t n, const float *x, const float *y) {
    use_threads(1);
    return scipy_cblas_sdot((int)n, x, 1, y, 1);
}
