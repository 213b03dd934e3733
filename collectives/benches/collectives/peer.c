/* Times MPI's collectives on floats, in the way that alpaka-perf times ours.
 *
 * Usage: peer COLLECTIVES SIZES MODES, each a list with commas. The modes are plain, misaligned and
 * read. Prints "COLLECTIVE f32 MODE BYTES SECONDS" for each case, and fails on a wrong result. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PERIOD = 7, PATTERN = PERIOD * 256, BATCHED = 1024, BATCH = 16, MOST_ITERATIONS = 300 };
enum collective { ALLREDUCE, REDUCE, REDUCE_SCATTER, BROADCAST, ALLGATHER, ALLTOALL, BARRIER, COLLECTIVES };
static const char *const NAMES[COLLECTIVES] = {"allreduce", "reduce",   "reduce_scatter", "broadcast",
                                               "allgather", "alltoall", "barrier"};
static int me, ranks;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void fail(const char *problem, const char *name) {
    fprintf(stderr, "%s: %s\n", name, problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static float input(size_t rank, size_t index) { return (index + 3 * rank) % PERIOD < 3 ? 2.0f : 1.0f; }

/* What an element of a received block must be. The iteration is added to its index. */
static float expected(enum collective kind, size_t len, size_t block, size_t index) {
    if (kind == REDUCE_SCATTER || kind == ALLTOALL) index += (size_t)me * len;
    if (kind == BROADCAST || kind == ALLGATHER || kind == ALLTOALL) return input(block, index);
    float sum = 0.0f;
    for (int rank = 0; rank < ranks; rank++) sum += input((size_t)rank, index);
    return sum;
}

static void call(enum collective kind, const float *send, float *receive, int len) {
    const MPI_Comm world = MPI_COMM_WORLD;
    switch (kind) {
    case ALLREDUCE: MPI_Allreduce(send, receive, len, MPI_FLOAT, MPI_SUM, world); break;
    case REDUCE: MPI_Reduce(send, receive, len, MPI_FLOAT, MPI_SUM, 0, world); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(send, receive, len, MPI_FLOAT, MPI_SUM, world); break;
    case BROADCAST: MPI_Bcast(receive, len, MPI_FLOAT, 0, world); break;
    case ALLGATHER: MPI_Allgather(send, len, MPI_FLOAT, receive, len, MPI_FLOAT, world); break;
    case ALLTOALL: MPI_Alltoall(send, len, MPI_FLOAT, receive, len, MPI_FLOAT, world); break;
    default: MPI_Barrier(world);
    }
}

static void repeat(float *values, size_t len, const float *pattern) {
    for (size_t start = 0; start < len; start += PATTERN)
        memcpy(values + start, pattern, sizeof(float) * (len - start < PATTERN ? len - start : PATTERN));
}

static void check(enum collective kind, const float *values, size_t len, size_t blocks, size_t iteration, bool all) {
    for (size_t block = 0; block < blocks; block++) {
        float wanted[PERIOD];
        for (size_t index = 0; index < PERIOD; index++) wanted[index] = expected(kind, len, block, index + iteration);
        for (size_t index = 0; index < len; index += all || len == 1 ? 1 : len - 1)
            if (values[block * len + index] != wanted[index % PERIOD]) fail("a wrong result", NAMES[kind]);
    }
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double measure(enum collective kind, size_t size, const char *mode) {
    const size_t all = (size_t)ranks, skip = strcmp(mode, "misaligned") == 0;
    const bool reads = strcmp(mode, "read") == 0;
    const size_t sent = kind == BARRIER ? 0 : kind == REDUCE_SCATTER || kind == ALLTOALL ? all : 1;
    const size_t got = kind == ALLGATHER || kind == ALLTOALL ? all : kind != BARRIER && (kind != REDUCE || me == 0);
    const size_t blocks = sent > got ? sent : got;
    const size_t len = size / sizeof(float) > blocks ? size / sizeof(float) / blocks : 1;
    const size_t bytes = len * blocks * sizeof(float), fitting = bytes ? (64u << 20) / bytes : MOST_ITERATIONS;
    const size_t iterations = fitting < 5 ? 5 : fitting > MOST_ITERATIONS ? MOST_ITERATIONS : fitting;
    const size_t warm_up = (iterations + 7) / 8;
    const int batch = bytes <= BATCHED ? BATCH : 1;

    float *const send = malloc(sizeof(float) * (sent * len + 1)), *const receive = malloc(sizeof(float) * (got * len + 1));
    if (!send || !receive) fail("out of memory", NAMES[kind]);
    float pattern[PATTERN + PERIOD];
    for (size_t index = 0; index < PATTERN + PERIOD; index++) pattern[index] = input((size_t)me, index);
    double times[MOST_ITERATIONS];

    for (size_t iteration = 0; iteration < warm_up + iterations; iteration++) {
        if (kind != BROADCAST) repeat(send + skip, sent * len, pattern + iteration % PERIOD);
        else if (me == 0) repeat(receive + skip, len, pattern + iteration % PERIOD);
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = now();
        for (int done = 0; done < batch; done++) call(kind, send + skip, receive + skip, (int)len);
        for (size_t index = 0; reads && index < got * len; index += 16) (void)((volatile const float *)receive)[index];
        if (iteration >= warm_up) times[iteration - warm_up] = (now() - start) / batch;
        check(kind, receive + skip, len, got, iteration, iteration + 1 == warm_up + iterations);
    }
    free(send);
    free(receive);
    MPI_Allreduce(MPI_IN_PLACE, times, (int)iterations, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(times, iterations, sizeof(double), ascending);
    return times[iterations / 2];
}

/* Copies the next item of a list, and returns the rest of it, or NULL if it was at its end. */
static const char *next(const char *list, char item[static 32]) {
    int used = 0;
    return sscanf(list + (*list == ','), "%31[^,]%n", item, &used) == 1 ? list + (*list == ',') + used : NULL;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 4) fail("expected COLLECTIVES SIZES MODES", argv[0]);
    char name[32], size[32], mode[32];
    for (const char *names = argv[1]; (names = next(names, name));) {
        enum collective kind = ALLREDUCE;
        while (kind < COLLECTIVES && strcmp(name, NAMES[kind]) != 0) kind++;
        if (kind == COLLECTIVES) fail("no such collective", name);
        for (const char *sizes = kind == BARRIER ? "0" : argv[2]; (sizes = next(sizes, size));)
            for (const char *modes = argv[3]; (modes = next(modes, mode));) {
                const double seconds = measure(kind, strtoull(size, NULL, 10), mode);
                if (me == 0) printf("%s f32 %s %s %e\n", name, mode, size, seconds);
            }
    }
#ifdef MPICH
    /* MPICH's MPI_Finalize can hang over UCX's TCP, which it uses between the two namespaces. */
    if (getenv("ALPAKA_HOSTS")) {
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
        nanosleep(&(struct timespec){.tv_sec = me == 0 ? 0 : 60, .tv_nsec = 300000000}, NULL);
        MPI_Abort(MPI_COMM_WORLD, 0);
    }
#endif
    return MPI_Finalize();
}
