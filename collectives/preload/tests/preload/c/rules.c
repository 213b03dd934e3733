
/* What MPI promises about communicators, errors, progress and threads. */

static int callbacks;

static int reduce_when_deleted(MPI_Comm comm, int key, void *value, void *state) {
    (void)key, (void)value, (void)state;
    add_ranks(comm == MPI_COMM_SELF ? WORLD : comm, 1);
    callbacks++;
    return MPI_SUCCESS;
}

static int count_copies(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied) {
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    callbacks += 100, *copied = 0;
    return MPI_SUCCESS;
}

static int mappings(void) {
    FILE *const file = fopen("/proc/self/maps", "r");
    int lines = 0;
    for (int byte; (byte = fgetc(file)) != EOF;) lines += byte == '\n';
    fclose(file);
    return lines;
}

static void communicators(void) {
    int key;
    MPI_Comm comm, many[130];
    MPI_Comm_create_keyval(count_copies, reduce_when_deleted, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    add_ranks(WORLD, 0);

    /* MPI hands out the same handle again, here for one rank and for two in turn. */
    const int before = mappings();
    for (int turn = 0; turn < 60; turn++) {
        MPI_Comm_split(WORLD, turn % 2 * me, -me, &comm);
        add_ranks(comm, turn % 2);
        MPI_Comm_free(&comm);
    }
    CHECK(mappings() < before + 20);

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    add_ranks(comm, 0);
    MPI_Comm_free(&comm);
    CHECK(callbacks == 1 && comm == MPI_COMM_NULL);

    /* The library keeps 128, of which the world is one. These are left open. */
    for (size_t index = 0; index < COUNT(many); index++) {
        MPI_Comm_dup(WORLD, &many[index]);
        add_ranks(many[index], index >= 127);
    }
    add_ranks(many[0], 0);
}

static void subsets(void) {
    static int data[INTS];
    MPI_Comm comm;
    MPI_Comm_split(WORLD, me == 1 ? MPI_UNDEFINED : 0, -me, &comm);
    if (me != 1) {
        fill(data, me);
        SERVED(data, MPI_Bcast(data, INTS, MPI_INT, 0, comm));
        CHECK(data[0] == 2);
        add_ranks(comm, 0);
    }
    add_ranks(WORLD, 0);
    if (me != 1) MPI_Comm_free(&comm);
}

static int handled, last_code;

static void note_error(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    handled++, last_code = *code;
}

static int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

/* A wrong argument gets what MPI's own function gives, and the handler runs once for each. */
#define AS_MPI(function, ...)                                                                 \
    do {                                                                                      \
        handled = 0;                                                                          \
        const int ours = function(__VA_ARGS__), theirs = P##function(__VA_ARGS__);            \
        CHECK(ours != MPI_SUCCESS && class_of(ours) == class_of(theirs) && handled == 2);     \
    } while (0)

static void errors(void) {
    static int data[INTS], other[INTS];
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);

#ifdef OPEN_MPI /* MPICH 4.0 does not check the count, and crashes. */
    AS_MPI(MPI_Allreduce, data, other, -1, MPI_INT, MPI_SUM, WORLD);
#endif
    AS_MPI(MPI_Allreduce, data, other, 1, MPI_FLOAT, MPI_BAND, WORLD);
    AS_MPI(MPI_Allreduce, data, other, 1, MPI_INT, MPI_MINLOC, WORLD);
    AS_MPI(MPI_Allreduce, data, other, 1, MPI_INT, MPI_OP_NULL, WORLD);
    AS_MPI(MPI_Allreduce, data, other, 1, MPI_INT, MPI_SUM, MPI_COMM_NULL);
    AS_MPI(MPI_Allreduce, data, data, 2, MPI_INT, MPI_SUM, WORLD);
    AS_MPI(MPI_Allreduce, data, MPI_IN_PLACE, 2, MPI_INT, MPI_SUM, WORLD);
    AS_MPI(MPI_Reduce, data, other, INTS, MPI_INT, MPI_SUM, ranks, WORLD);
    AS_MPI(MPI_Bcast, data, INTS, MPI_INT, -7, WORLD);
    AS_MPI(MPI_Bcast, data, INTS, MPI_DATATYPE_NULL, 0, WORLD);

    handled = 0;
    const int code = MPI_Allreduce(data, other, 1 + me * 1000, MPI_INT, MPI_SUM, WORLD);
    CHECK(class_of(code) == MPI_ERR_ARG && handled == 1 && last_code == code);
    add_ranks(WORLD, 0);
}

static void fatal(void) {
    int data[2] = {0};
    MPI_Allreduce(MPI_IN_PLACE, data, 1 + me, MPI_INT, MPI_SUM, WORLD);
    puts("survived");
}

/* Rank 1 joins the allreduce only after a message that needs rank 0's MPI to run while it waits there. */
static void progress(void) {
    static int data[16 * INTS];
    MPI_Datatype scattered;
    MPI_Type_vector(8 * INTS, 1, 2, MPI_INT, &scattered);
    MPI_Type_commit(&scattered);
    add_ranks(WORLD, 0);
    for (int sender = 0; sender < 2; sender++) {
        MPI_Request request = MPI_REQUEST_NULL;
        data[2] = me == sender ? 41 : 0;
        if (me == 0 && sender == 0) MPI_Isend(data, 1, scattered, 1, 0, WORLD, &request);
        if (me == 0 && sender == 1) MPI_Irecv(data, 1, scattered, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
        if (me == 1 && sender == 0) MPI_Recv(data, 1, scattered, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (me == 1 && sender == 1) MPI_Ssend(data, 1, scattered, 0, 0, WORLD);
        add_ranks(WORLD, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(data[2] == 41);
    }
    MPI_Type_free(&scattered);
}

static void *use_and_free(void *comm) {
    for (long turn = 0; turn < 200; turn++) {
        long total = turn + me;
        SERVED(&total, MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, *(MPI_Comm *)comm));
        CHECK(total == 2 * turn + 1);
    }
    MPI_Comm_free(comm);
    return NULL;
}

static void threads(void) {
    MPI_Comm comms[3];
    pthread_t workers[COUNT(comms)];
    for (size_t index = 0; index < COUNT(comms); index++) MPI_Comm_dup(WORLD, &comms[index]);
    for (size_t index = 0; index < COUNT(comms); index++)
        pthread_create(&workers[index], NULL, use_and_free, &comms[me == 0 ? index : COUNT(comms) - 1 - index]);
    add_ranks(WORLD, 0);
    for (size_t index = 0; index < COUNT(comms); index++) pthread_join(workers[index], NULL);
}
