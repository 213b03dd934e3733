/* The start of the program of scenarios; support.rs puts its files end to end.
 *
 * It defines the PMPI functions itself, so that it sees which calls the library passes on. */
#define _GNU_SOURCE
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define WORLD MPI_COMM_WORLD
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __func__))

/* A length in bytes at which reduce and broadcast are served. */
enum { LONG = 256 << 10 };

static int me, ranks;
static _Thread_local const char *subject = "";

static void fail(const char *condition, const char *function) {
    fprintf(stderr, "rank %d, in %s %s: not true: %s\n", me, function, subject, condition);
    MPI_Abort(WORLD, 1);
    exit(1);
}

/* How many calls on the buffer `watched` have reached MPI from this thread. */
static _Thread_local int passed_on;
static _Thread_local const void *watched;

/* Memory that only MPI can reach, and where its bytes really are. */
static char *device, *device_bytes;

static void *reachable(const void *pointer) {
    return device && pointer == device ? device_bytes : (void *)pointer;
}

static void *next(const char *name) { return dlsym(RTLD_NEXT, name); }

int PMPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    passed_on += receive == watched;
    return ((__typeof__(&PMPI_Allreduce))next(__func__))(reachable(send), reachable(receive), count, type, op, comm);
}

int PMPI_Reduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
    passed_on += receive == watched || send == watched;
    return ((__typeof__(&PMPI_Reduce))next(__func__))(reachable(send), reachable(receive), count, type, op, root, comm);
}

int PMPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    passed_on += data == watched;
    return ((__typeof__(&PMPI_Bcast))next(__func__))(reachable(data), count, type, root, comm);
}

/* Checks that `call`, which has `buffer` among its arguments, succeeds by the given route. */
#define ROUTED(passes, buffer, call) \
    (watched = (buffer), passed_on = 0, CHECK((call) == MPI_SUCCESS), CHECK(passed_on == (passes)))
#define SERVED(buffer, call) ROUTED(0, buffer, call)
#define PASSED(buffer, call) ROUTED(1, buffer, call)

/* Checks a sum of the ranks' numbers on `comm`, and its route. */
static void add_ranks(MPI_Comm comm, int passes) {
    int rank, size, total = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    ROUTED(passes, &total, MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, comm));
    CHECK(total == size * (size - 1) / 2);
}

static uint64_t noise(int rank, size_t index) {
    uint64_t bits = ((uint64_t)index * 64 + (uint64_t)rank + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93u;
    return bits ^ bits >> 29;
}
