//! C and C++ programs that know nothing of us, run with the library in `LD_PRELOAD`.

mod library;
mod support;

use alpaka_bench::Native;
use alpaka_testkit::skip;
use alpaka_toolchain::{Family, Mpi};
use support::{Job, mpi};

#[test]
fn every_predefined_type_and_operator_is_served() {
    Job::new("types", 3).passes();
}

#[test]
fn calls_cross_nodes() {
    Job::new("types", 3)
        .env("ALPAKA_NODES", "0,1,0")
        .env("ALPAKA_COMPRESSION", "lossless")
        .env("ALPAKA_COMPRESSION_CHOICE", "pinned")
        .passes();
}

#[test]
fn what_we_do_not_serve_goes_to_mpi_on_every_rank() {
    Job::new("routes", 2).passes();
}

#[test]
fn device_pointers_go_to_mpi() {
    let library = |name: &str| {
        let flags = ["-shared".to_owned(), format!("-Wl,-soname,{name}")];
        let source = Native::new("runtime.c", include_str!("c/runtime.c"));
        source.link_flags(flags).program().unwrap()
    };
    for name in ["libcuda.so.1", "libamdhip64.so.6", "libze_loader.so.1"] {
        Job::new("devices", 2)
            .env("RUNTIME", library(name))
            .passes();
    }
}

#[test]
fn communicators_come_and_go() {
    Job::new("communicators", 2).passes();
}

#[test]
fn a_communicator_may_have_some_ranks_in_any_order() {
    Job::new("subsets", 3).passes();
}

#[test]
fn errors_reach_the_handler_and_the_caller() {
    let text = Job::new("errors", 2).passes();
    assert!(text.contains("MPI_Allreduce: the ranks disagree"), "{text}");
}

#[test]
fn the_default_handler_ends_the_job() {
    let text = Job::new("fatal", 2).fails();
    assert!(!text.contains("survived"), "{text}");
}

#[test]
fn pending_sends_make_progress() {
    Job::new("progress", 2).passes();
}

#[test]
fn threads_use_communicators_of_their_own_at_once() {
    Job::new("threads", 2).passes();
}

#[test]
fn the_log_counts_the_calls() {
    let text = Job::new("count", 2).env("ALPAKA_LOG", "info").passes();
    for rank in 0..2 {
        let line = format!(
            "rank {rank} served 5 calls and passed on 3 \
             (MPI_Allreduce 3 and 1, MPI_Reduce 1 and 0, MPI_Bcast 1 and 2)"
        );
        assert!(text.contains(&line), "{text}");
    }
    assert!(!Job::new("count", 2).passes().contains("served"));
}

#[test]
fn a_bound_in_the_environment_compresses() {
    let text = Job::new("bounded", 3)
        .env("ALPAKA_NODES", "0,1,1")
        .env("ALPAKA_COMPRESSION", " 1E-3 ")
        .env("ALPAKA_COMPRESSION_CHOICE", "Pinned")
        .env("ALPAKA_LOG", "info")
        .passes();
    assert!(text.contains("rounded within the bound"), "{text}");
}

#[test]
fn a_bad_bound_is_an_error_on_every_rank() {
    let text = Job::new("bounds", 2).passes();
    for part in [
        "is \"0\"",
        "is \"-1e-4\"",
        "is \"nan\"",
        "(compression 1e-3)",
        "(compression off)",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn a_cxx_program_is_served_and_its_handler_may_throw() {
    let source = Native::new("throwing.cpp", include_str!("c/throwing.cpp"));
    let program = source.compile_flags(["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]);
    Job::of(&mpi(), &program, "", 2).passes();
}

#[test]
fn a_program_of_the_other_mpi_is_refused() {
    let (other, words) = match mpi().family() {
        Family::OpenMpi => (
            Family::Mpich,
            "built for Open MPI, but this program uses MPICH",
        ),
        Family::Mpich => (
            Family::OpenMpi,
            "built for MPICH, but this program uses Open MPI",
        ),
    };
    let Ok(other) = Mpi::system(other) else {
        return skip("only one MPI is installed");
    };
    let text = Job::of(&other, &support::program(), "count", 2).fails();
    assert!(text.contains(words), "{text}");
}
