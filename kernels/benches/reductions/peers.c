// The usual OpenMP ways. `parallel` chooses between all threads and one.
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const float *x;
  size_t len;
  size_t columns;
  const size_t *offsets;
  float *out;
  size_t out_len;
} Job;

#define PRAGMA(text) _Pragma(#text)
// An `if` clause would still enter the runtime, so each loop is compiled twice.
#define EITHER(threaded, single, ...) \
  if (parallel) {                     \
    PRAGMA(omp threaded) __VA_ARGS__  \
  } else {                            \
    PRAGMA(single) __VA_ARGS__        \
  }

void sum(const Job *job, bool parallel) {
  const float *x = job->x;
  float total = 0;
  EITHER(parallel for simd reduction(+ : total), GCC unroll 4,
         for (size_t i = 0; i < job->len; i++) total += x[i];)
  job->out[0] = total;
}

void map(const Job *job, bool parallel) {
  const float *x = job->x;
  float *out = job->out;
  const size_t len = job->len;
  EITHER(parallel for simd, omp simd, for (size_t i = 0; i < len; i++) out[i] = 3 * x[i] + 1;)
}

void map_reduce(const Job *job, bool parallel) {
  const float *x = job->x;
  float total = 0;
  EITHER(parallel for simd reduction(+ : total), GCC unroll 4,
         for (size_t i = 0; i < job->len; i++) total += __builtin_fabsf(3 * x[i]);)
  job->out[0] = total;
}

typedef struct {
  float value;
  size_t index;
} Loc;

static Loc lesser(Loc a, Loc b) {
  return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

#pragma omp declare reduction(least:Loc : omp_out = lesser(omp_out, omp_in)) initializer(omp_priv = omp_orig)

void arg_min(const Job *job, bool parallel) {
  const float *x = job->x;
  Loc best = {x[0], 0};
  EITHER(parallel for reduction(least : best), GCC unroll 4,
         for (size_t i = 0; i < job->len; i++) if (x[i] < best.value) best = (Loc){x[i], i};)
  job->out[0] = x[best.index];
}

void min_max_sum(const Job *job, bool parallel) {
  const float *x = job->x;
  float low = x[0], high = x[0], total = 0;
  EITHER(parallel for simd reduction(min : low) reduction(max : high) reduction(+ : total), GCC unroll 4,
         for (size_t i = 0; i < job->len; i++) {
           low = x[i] < low ? x[i] : low;
           high = x[i] > high ? x[i] : high;
           total += x[i];
         })
  job->out[0] = low;
  job->out[1] = high;
  job->out[2] = total;
}

// About the first element: the cheapest way that survives a large mean.
void mean_variance(const Job *job, bool parallel) {
  const float *x = job->x;
  const float first = x[0], count = (float)job->len;
  float total = 0, squares = 0;
  EITHER(parallel for simd reduction(+ : total, squares), GCC unroll 4,
         for (size_t i = 0; i < job->len; i++) {
           total += x[i] - first;
           squares += (x[i] - first) * (x[i] - first);
         })
  job->out[0] = first + total / count;
  job->out[1] = squares / count - (total / count) * (total / count);
}

static inline float run_sum(const float *x, size_t len) {
  float total = 0;
  for (size_t i = 0; i < len; i++) total += x[i];
  return total;
}

void rows(const Job *job, bool parallel) {
  const Job j = *job;
  EITHER(parallel for, GCC unroll 1,
         for (size_t row = 0; row < j.out_len; row++) j.out[row] = run_sum(j.x + row * j.columns, j.columns);)
}

void columns(const Job *job, bool parallel) {
  const float *x = job->x;
  float *restrict out = job->out;
  const size_t width = job->columns, height = job->len / width;
  for (size_t column = 0; column < width; column++) out[column] = 0;
  EITHER(parallel for reduction(+ : out[:width]), GCC unroll 1,
         for (size_t row = 0; row < height; row++)
           for (size_t column = 0; column < width; column++) out[column] += x[row * width + column];)
}

void segments(const Job *job, bool parallel) {
  const Job j = *job;
  EITHER(parallel for schedule(guided), GCC unroll 1,
         for (size_t k = 0; k < j.out_len; k++)
           j.out[k] = run_sum(j.x + j.offsets[k], j.offsets[k + 1] - j.offsets[k]);)
}
