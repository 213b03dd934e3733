/* The conjugate-gradient example in C with MPI: the same matrix, fused loops and messages.
 *
 * Usage: solver SIDE... For each it prints the seconds of an iteration, and two norms to compare. */
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITERATIONS = 8, MOST_RUNS = 200 };
static int me, ranks;

struct solver {
    size_t n, rows;
    int below, above;
    uint32_t *starts, *columns;
    double *values, *x, *r, *p, *q, rr;
};

static void *zeros(size_t count, size_t size) {
    void *const memory = calloc(count + 1, size);
    if (!memory) MPI_Abort(MPI_COMM_WORLD, 1);
    return memory;
}

static double total(double value) {
    double sum;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static size_t first_line(size_t n, size_t rank) {
    const size_t extra = n % (size_t)ranks;
    return rank * (n / (size_t)ranks) + (rank < extra ? rank : extra);
}

static struct solver make(size_t n) {
    const size_t first = first_line(n, (size_t)me), end = first_line(n, (size_t)me + 1), rows = (end - first) * n;
    struct solver s = {n, rows, first > 0 ? me - 1 : MPI_PROC_NULL, end < n ? me + 1 : MPI_PROC_NULL,
                       zeros(rows + 1, 4), zeros(5 * rows, 4), zeros(5 * rows, 8), zeros(rows, 8),
                       zeros(rows, 8), zeros(rows + 2 * n, 8), zeros(rows, 8), (double)(n * n)};
    uint32_t entries = 0;
    for (size_t row = 0; row < rows; row++) {
        const size_t line = first + row / n, column = row % n, at = n + row;
        const int inside[5] = {line > 0, column > 0, 1, column + 1 < n, line + 1 < n};
        const size_t places[5] = {at - n, at - 1, at, at + 1, at + n};
        for (int k = 0; k < 5; k++) {
            if (!inside[k]) continue;
            s.columns[entries] = (uint32_t)places[k];
            s.values[entries++] = k == 2 ? 4.0 : -1.0;
        }
        s.starts[row + 1] = entries;
        s.r[row] = s.p[at] = 1.0;
    }
    return s;
}

static void iterate(struct solver *s) {
    const size_t n = s->n, rows = s->rows;
    const uint32_t *restrict const starts = s->starts, *restrict const columns = s->columns;
    const double *restrict const values = s->values;
    double *restrict const x = s->x, *restrict const r = s->r, *restrict const q = s->q, *const p = s->p;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(p, (int)n, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(p + n + rows, (int)n, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(p + n, (int)n, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(p + rows, (int)n, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);

    double pq = 0.0, next = 0.0;
    for (size_t row = 0; row < rows; row++) {
        double sum = 0.0;
        for (uint32_t entry = starts[row]; entry < starts[row + 1]; entry++) sum += values[entry] * p[columns[entry]];
        q[row] = sum;
        pq += sum * p[n + row];
    }
    const double alpha = s->rr / total(pq);
    for (size_t row = 0; row < rows; row++) {
        x[row] += alpha * p[n + row];
        r[row] -= alpha * q[row];
        next += r[row] * r[row];
    }
    next = total(next);
    const double beta = next / s->rr;
    for (size_t row = 0; row < rows; row++) p[n + row] = r[row] + beta * p[n + row];
    s->rr = next;
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int argument = 1; argument < argc; argument++) {
        const size_t n = strtoull(argv[argument], NULL, 10), fitting = 2000000 / (n * n);
        const size_t runs = fitting < 1 ? 1 : fitting > MOST_RUNS ? MOST_RUNS : fitting;
        double times[MOST_RUNS];
        for (size_t run = 0; run < runs; run++) {
            struct solver s = make(n);
            for (int done = 0; done < ITERATIONS; done++) iterate(&s);
            const double start = MPI_Wtime();
            for (int done = 0; done < ITERATIONS; done++) iterate(&s);
            const double mine = (MPI_Wtime() - start) / ITERATIONS;
            MPI_Allreduce(&mine, &times[run], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
            double xx = 0.0;
            for (size_t row = 0; row < s.rows; row++) xx += s.x[row] * s.x[row];
            xx = total(xx);
            if (me == 0 && run == 0) printf("residual %zu %.12e\nsolution %zu %.12e\n", n, sqrt(s.rr), n, sqrt(xx));
            void *const arrays[] = {s.starts, s.columns, s.values, s.x, s.r, s.p, s.q};
            for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) free(arrays[k]);
        }
        qsort(times, runs, sizeof(double), ascending);
        if (me == 0) printf("iteration %zu %e\n", n, times[runs / 2]);
    }
    return MPI_Finalize();
}
