/* Times each preloaded function in turns with its PMPI twin, and checks every result.
 *
 * Usage: beside BYTES... Prints "ours|theirs COLLECTIVE BYTES SECONDS" for floats, and
 * "ours|theirs passed REASON SECONDS" for calls that are passed on. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TURNS = 201, PERIOD = 1021 };
enum kind { ALLREDUCE, REDUCE, BROADCAST };

static const struct side {
    const char *name;
    __typeof__(&MPI_Allreduce) allreduce;
    __typeof__(&MPI_Reduce) reduce;
    __typeof__(&MPI_Bcast) broadcast;
} SIDES[2] = {{"ours", MPI_Allreduce, MPI_Reduce, MPI_Bcast}, {"theirs", PMPI_Allreduce, PMPI_Reduce, PMPI_Bcast}};

static int me;
static double seconds[2][MOST_TURNS];

static int by_value(const void *a, const void *b) { return *(const double *)a < *(const double *)b ? -1 : 1; }

/* Prints each side's median of the slower rank's time. */
static void print_medians(const char *key, int turns) {
    for (int side = 0; side < 2; side++) {
        PMPI_Allreduce(MPI_IN_PLACE, seconds[side], turns, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        qsort(seconds[side], (size_t)turns, sizeof(double), by_value);
        if (me == 0) printf("%s %s %e\n", SIDES[side].name, key, seconds[side][turns / 2]);
    }
}

/* Writes the numbers from `first` up, starting again every PERIOD. */
static void ramp(float *values, int len, int first) {
    for (int start = 0; start < len; start += PERIOD)
        for (int i = 0; i < PERIOD && i < len - start; i++) values[start + i] = (float)(first + i);
}

static void time_collective(enum kind kind, long bytes, float *send, float *receive) {
    const int len = (int)(bytes / 4), batch = bytes <= 1024 ? 16 : 1;
    const long affordable = (32L << 20) / bytes;
    const int turns = affordable < 5 ? 5 : affordable > MOST_TURNS ? MOST_TURNS : (int)affordable;
    for (int turn = -(turns + 7) / 8; turn < turns; turn++)
        for (int index = 0; index < 2; index++) {
            const struct side *side = &SIDES[index];
            /* Each side runs twice, so that the timed call finds the caches as that side leaves them. */
            for (int timed = bytes > 4 << 20; timed < 2; timed++) {
                const int first = 4 * turn + 2 * index + timed;
                if (kind != BROADCAST || me == 0) ramp(kind == BROADCAST ? receive : send, len, first + me);
                PMPI_Barrier(MPI_COMM_WORLD);
                const double start = MPI_Wtime();
                for (int call = 0; call < batch; call++) {
                    if (kind == ALLREDUCE) side->allreduce(send, receive, len, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
                    if (kind == REDUCE) side->reduce(send, receive, len, MPI_FLOAT, MPI_SUM, 0, MPI_COMM_WORLD);
                    if (kind == BROADCAST) side->broadcast(receive, len, MPI_FLOAT, 0, MPI_COMM_WORLD);
                }
                seconds[index][turn < 0 ? 0 : turn] = (MPI_Wtime() - start) / batch;
                for (int i = len - 1; i >= 0 && (kind != REDUCE || me == 0); i -= turn < 0 ? 1 : len) {
                    const int value = first + i % PERIOD;
                    if (receive[i] != (float)(kind == BROADCAST ? value : 2 * value + 1)) MPI_Abort(MPI_COMM_WORLD, 1);
                }
            }
        }
    char key[64];
    snprintf(key, sizeof key, "%s %ld", (const char *[]){"allreduce", "reduce", "broadcast"}[kind], bytes);
    print_medians(key, turns);
}

static void never_called(void *in, void *out, int *len, MPI_Datatype *type) { (void)in, (void)out, (void)len, (void)type; }

/* On one rank MPI has next to nothing to do, so that what we add stands out. */
static void time_passing_on(void) {
    enum { CALLS = 1000, TURNS = 31 };
    const char *const keys[] = {"passed operator", "passed datatype", "passed communicator", "passed reduce", "passed broadcast"};
    const MPI_Comm self = MPI_COMM_SELF;
    long double in = 0, out = 0;
    MPI_Op op;
    MPI_Op_create(never_called, 1, &op);
    for (int reason = 0; reason < 5; reason++) {
        for (int turn = 0; turn < 2 * TURNS; turn++) {
            const struct side *side = &SIDES[turn % 2];
            const double start = MPI_Wtime();
            for (int call = 0; call < CALLS; call++) {
                if (reason < 3) side->allreduce(&in, &out, 1, reason == 1 ? MPI_LONG_DOUBLE : MPI_INT, reason ? MPI_SUM : op, self);
                if (reason == 3) side->reduce(&in, &out, 1, MPI_INT, MPI_SUM, 0, self);
                if (reason == 4) side->broadcast(&in, 1, MPI_INT, 0, self);
            }
            seconds[turn % 2][turn / 2] = (MPI_Wtime() - start) / CALLS;
        }
        print_medians(keys[reason], TURNS);
    }
    MPI_Op_free(&op);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    for (int argument = 1; argument < argc; argument++) {
        const long bytes = atol(argv[argument]);
        float *const send = malloc((size_t)bytes), *const receive = malloc((size_t)bytes);
        if (!send || !receive) MPI_Abort(MPI_COMM_WORLD, 1);
        for (enum kind kind = ALLREDUCE; kind <= BROADCAST; kind++) time_collective(kind, bytes, send, receive);
        free(send), free(receive);
    }
    time_passing_on();
    return MPI_Finalize();
}
