
int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(types),   SCENARIO(routes),  SCENARIO(devices), SCENARIO(count),
                     SCENARIO(subsets), SCENARIO(errors),  SCENARIO(fatal),   SCENARIO(progress),
                     SCENARIO(threads), SCENARIO(bounded), SCENARIO(bounds),  SCENARIO(communicators)};
    size_t index = 0;
    while (argc == 2 && index < COUNT(scenarios) && strcmp(argv[1], scenarios[index].name) != 0) index++;
    if (argc != 2 || index == COUNT(scenarios)) return 2;

    const int wanted = scenarios[index].run == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int level;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(level >= wanted);
    scenarios[index].run();
    if (MPI_Finalize() != MPI_SUCCESS || (scenarios[index].run == communicators && callbacks != 2)) return 1;
    fputs("passed\n", stdout);
    return 0;
}
