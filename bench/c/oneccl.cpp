// Puts oneCCL behind a C peer's allreduce. The peer is compiled with MPI_Allreduce and MPI_Finalize
// defined as the two names below.

#include <mpi.h>
#include <oneapi/ccl.hpp>

#include <optional>
#include <string>

namespace {

ccl::communicator connect() {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ccl::init();
    auto store = rank == 0 ? ccl::create_main_kvs() : nullptr;
    auto address = store ? store->get_address() : ccl::kvs::address_type{};
    MPI_Bcast(address.data(), static_cast<int>(address.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
    return ccl::create_communicator(ranks, rank, store ? store : ccl::create_kvs(address));
}

// oneCCL is fastest when it may keep a call's schedule under a name that all ranks agree on.
struct State {
    ccl::communicator world = connect();
    ccl::allreduce_attr cached = ccl::create_operation_attr<ccl::allreduce_attr>();
    int count = -1;
    unsigned schedules = 0;
};

std::optional<State> state;

} // namespace

extern "C" int oneccl_allreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    if (type != MPI_FLOAT || op != MPI_SUM || send == MPI_IN_PLACE) return MPI_Allreduce(send, receive, count, type, op, comm);
    if (!state) state.emplace();
    if (count != state->count) {
        state->count = count;
        state->cached.set<ccl::operation_attr_id::to_cache>(true);
        state->cached.set<ccl::operation_attr_id::match_id>(ccl::string_class(std::to_string(state->schedules++)));
    }
    ccl::allreduce(static_cast<const float *>(send), static_cast<float *>(receive), static_cast<size_t>(count),
                   ccl::reduction::sum, state->world, state->cached)
        .wait();
    return MPI_SUCCESS;
}

extern "C" int oneccl_finalize() {
    state.reset();
    return MPI_Finalize();
}
