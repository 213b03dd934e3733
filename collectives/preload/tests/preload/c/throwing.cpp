// A C++ program whose error handler throws, as those of C++ wrappers of MPI do.
#include <mpi.h>

#include <complex>
#include <cstdio>
#include <stdexcept>

static void raise(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI failed"); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int me = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);

    std::complex<double> values[2] = {{1, 1}, {0, 0}};
    bool caught = false;
    try {
        MPI_Allreduce(MPI_IN_PLACE, values, 1 + me, MPI_C_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        caught = true;
    }
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_CXX_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
    MPI_Finalize();
    if (!caught || values[0] != std::complex<double>(0, 2)) return 1;
    std::fputs("passed\n", stdout);
}
