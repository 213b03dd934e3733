
/* Calls that must go to MPI, on every rank, even when only one rank has a reason. */

enum { INTS = LONG / sizeof(int) };

static void fill(int *values, int rank) {
    for (int i = 0; i < INTS; i++) values[i] = i + rank;
}

static void keep_the_left(void *left, void *right, int *count, MPI_Datatype *type) {
    CHECK(*type == MPI_INT);
    memcpy(right, left, sizeof(int) * (size_t)*count);
}

static void routes(void) {
    static int data[2 * INTS];
    int first = me + 5;
    MPI_Op op;
    MPI_Op_create(keep_the_left, 0, &op);
    PASSED(&first, MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, op, WORLD));
    CHECK(first == 5);
    MPI_Op_free(&op);

    long double precise = 1.0L + me * 0x1p-60L;
    PASSED(&precise, MPI_Allreduce(MPI_IN_PLACE, &precise, 1, MPI_LONG_DOUBLE, MPI_MAX, WORLD));
    CHECK(precise == 1.0L + 0x1p-60L);

    MPI_Comm between;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - me, 0, &between);
    PASSED(&first, MPI_Allreduce(&me, &first, 1, MPI_INT, MPI_SUM, between));
    CHECK(first == 1 - me);
    PASSED(data, MPI_Bcast(data, INTS, MPI_INT, me == 0 ? MPI_ROOT : 0, between));
    MPI_Comm_free(&between);

    add_ranks(MPI_COMM_SELF, 1);
    PASSED(data, MPI_Allreduce(MPI_IN_PLACE, data, 0, MPI_INT, MPI_SUM, WORLD));

    MPI_Datatype every_other;
    MPI_Type_vector(INTS, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int root = 0; root < 2; root++) {
        for (int i = 0; i < 2 * INTS; i++) data[i] = me == root ? i : -1;
        PASSED(data, MPI_Bcast(data, me == 0 ? 1 : INTS, me == 0 ? every_other : MPI_INT, root, WORLD));
        CHECK(me == root || (me == 0 ? data[14] == 7 && data[15] == -1 : data[7] == 14));
    }
    MPI_Type_free(&every_other);

    fill(data, me);
    SERVED(data, MPI_Bcast(data, me == 0 ? INTS : LONG, me == 0 ? MPI_INT : MPI_BYTE, 1, WORLD));
    CHECK(data[INTS - 1] == INTS);

    /* A root's buffer is only read. */
    int *const constant = mmap(NULL, LONG, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *const buffer = me == 0 ? constant : data;
    SERVED(buffer, MPI_Bcast(buffer, INTS, MPI_INT, 0, WORLD));
    CHECK(buffer[INTS - 1] == 0);
}

/* The runtime is loaded after the first call, as CUDA's loads its driver. Only rank 1 has a device. */
static void devices(void) {
    static int host[INTS], bytes[INTS];
    add_ranks(WORLD, 0);
    if (me == 1) {
        void *(*const allocate)(size_t) = (void *(*)(size_t))dlsym(dlopen(getenv("RUNTIME"), RTLD_NOW), "allocate");
        device = allocate(LONG), device_bytes = (char *)bytes;
    }
    void *const there = me == 1 ? (void *)device : bytes;
    add_ranks(WORLD, 0);

    fill(bytes, me);
    PASSED(host, MPI_Allreduce(there, host, INTS, MPI_INT, MPI_MAX, WORLD));
    CHECK(host[9] == 10);
    PASSED(there, MPI_Allreduce(host, there, 10, MPI_INT, MPI_SUM, WORLD));
    CHECK(bytes[9] == 20);
    PASSED(there, MPI_Reduce(host, there, INTS, MPI_INT, MPI_MIN, 1, WORLD));
    PASSED(there, MPI_Bcast(there, INTS, MPI_INT, 1, WORLD));
    CHECK(bytes[9] == 10);
    SERVED(host, MPI_Bcast(host, INTS, MPI_INT, 1, WORLD));
}

static void count(void) {
    static int data[INTS];
    for (int call = 0; call < 3; call++) add_ranks(WORLD, 0);
    add_ranks(MPI_COMM_SELF, 1);
    MPI_Reduce(me == 0 ? MPI_IN_PLACE : data, data, INTS, MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Bcast(data, INTS, MPI_INT, 0, WORLD);
    for (int call = 0; call < 2; call++) MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
}
