
/* ALPAKA_COMPRESSION, in a program that knows nothing of it. */

enum { FLOATS = LONG / sizeof(float) };

static float wave(int rank, int index) { return (float)rank + sinf(0.001f * (float)index); }

/* Checks that `got` is rounded, but within 1e-3 of the sum of the waves of `first` to `last`. */
static void check_rounded(const float *got, int first, int last) {
    double worst = 0;
    for (int i = 0; i < FLOATS; i++) {
        double exact = 0;
        for (int rank = first; rank <= last; rank++) exact += wave(rank, i);
        worst = fmax(worst, fabs(got[i] - exact));
    }
    CHECK(worst > 1e-5 && worst <= 1e-3);
}

static void check_same_everywhere(const float *got) {
    static float first[FLOATS];
    memcpy(first, got, sizeof first);
    PMPI_Bcast(first, FLOATS, MPI_FLOAT, 0, WORLD);
    CHECK(memcmp(first, got, sizeof first) == 0);
}

static void bounded(void) {
    static float mine[FLOATS], got[FLOATS];
    for (int i = 0; i < FLOATS; i++) mine[i] = wave(me, i);
    SERVED(got, MPI_Allreduce(mine, got, FLOATS, MPI_FLOAT, MPI_SUM, WORLD));
    check_rounded(got, 0, ranks - 1);
    check_same_everywhere(got);

    memset(got, 0, sizeof got);
    SERVED(got, MPI_Reduce(mine, got, FLOATS, MPI_FLOAT, MPI_SUM, 2, WORLD));
    if (me == 2) check_rounded(got, 0, ranks - 1);

    /* If one rank calls them bytes, they are not floats that may be rounded. */
    memcpy(got, mine, sizeof got);
    SERVED(got, MPI_Bcast(got, me == 0 ? LONG : FLOATS, me == 0 ? MPI_BYTE : MPI_FLOAT, 1, WORLD));
    for (int i = 0; i < FLOATS; i++) CHECK(got[i] == wave(1, i));

    SERVED(mine, MPI_Bcast(mine, FLOATS, MPI_FLOAT, 2, WORLD));
    check_rounded(mine, 2, 2);
    check_same_everywhere(mine);
}

static void bounds(void) {
    const char *const settings[][2] = {{"0", "0"}, {"1e-4", "-1e-4"}, {"nan", "1e-4"}, {"1e-3", "1e-4"}, {"1e-4", ""}};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (size_t index = 0; index < COUNT(settings); index++) {
        MPI_Comm comm;
        int total;
        setenv("ALPAKA_COMPRESSION", settings[index][me], 1);
        MPI_Comm_dup(WORLD, &comm);
        for (int call = 0; call < 2; call++) CHECK(MPI_Allreduce(&me, &total, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS);
        MPI_Comm_free(&comm);
    }
}
