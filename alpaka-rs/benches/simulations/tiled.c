/* The examples' algorithms in C with OpenMP. */
#include <math.h>
#include <stddef.h>

enum { TILE = 256 };

void heat_step(size_t n, float rate, const float *restrict u, float *restrict next) {
    const float kept = 1.0f - 4.0f * rate;
#pragma omp parallel for schedule(static)
    for (size_t i = 1; i < n - 1; i++) {
#pragma omp simd
        for (size_t j = 1; j < n - 1; j++) {
            const size_t at = i * n + j;
            next[at] = rate * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]) + kept * u[at];
        }
    }
}

static inline float strength(float dx, float dy, float dz, float mass, float softening) {
    const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + softening);
    return mass * inverse * inverse * inverse;
}

/* Vectors run over the bodies of a tile. */
void gravity_tiled(size_t n, const float (*restrict bodies)[4], size_t m,
                   const float (*restrict sources)[4], float softening, float (*restrict pulls)[3]) {
#pragma omp parallel for schedule(static)
    for (size_t first = 0; first < n; first += TILE) {
        const size_t count = n - first < TILE ? n - first : TILE;
        _Alignas(64) float at[3][TILE], sum[3][TILE] = {{0.0f}};
        for (size_t i = 0; i < count; i++)
            for (size_t axis = 0; axis < 3; axis++) at[axis][i] = bodies[first + i][axis];
        for (size_t j = 0; j < m; j++) {
            const float x = sources[j][0], y = sources[j][1], z = sources[j][2], mass = sources[j][3];
#pragma omp simd
            for (size_t i = 0; i < count; i++) {
                const float dx = x - at[0][i], dy = y - at[1][i], dz = z - at[2][i];
                const float s = strength(dx, dy, dz, mass, softening);
                sum[0][i] += s * dx;
                sum[1][i] += s * dy;
                sum[2][i] += s * dz;
            }
        }
        for (size_t i = 0; i < count; i++)
            for (size_t axis = 0; axis < 3; axis++) pulls[first + i][axis] = sum[axis][i];
    }
}

/* Vectors run over the sources. */
void gravity_plain(size_t n, const float (*restrict bodies)[4], size_t m,
                   const float (*restrict sources)[4], float softening, float (*restrict pulls)[3]) {
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < n; i++) {
        float x = 0.0f, y = 0.0f, z = 0.0f;
#pragma omp simd reduction(+ : x, y, z)
        for (size_t j = 0; j < m; j++) {
            const float dx = sources[j][0] - bodies[i][0], dy = sources[j][1] - bodies[i][1],
                        dz = sources[j][2] - bodies[i][2];
            const float s = strength(dx, dy, dz, sources[j][3], softening);
            x += s * dx;
            y += s * dy;
            z += s * dz;
        }
        pulls[i][0] = x;
        pulls[i][1] = y;
        pulls[i][2] = z;
    }
}

void softmax(size_t rows, size_t columns, const float *restrict in, float *restrict out) {
#pragma omp parallel for schedule(static)
    for (size_t row = 0; row < rows; row++) {
        const float *x = in + row * columns;
        float *y = out + row * columns;
        float most = x[0], sum = 0.0f;
        for (size_t j = 0; j < columns; j++) most = fmaxf(most, x[j]);
        for (size_t j = 0; j < columns; j++) {
            y[j] = expf(x[j] - most);
            sum += y[j];
        }
        const float scale = 1.0f / sum;
        for (size_t j = 0; j < columns; j++) y[j] *= scale;
    }
}
