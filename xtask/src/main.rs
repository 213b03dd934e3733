//! The project's commands. `cargo xtask --help` lists them.

mod backend;
mod bench;
mod bundle;
mod cargo;
mod downstream;
mod example;
mod runtimes;
mod system;
mod test;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    about = "Builds, runs, tests and times alpaka-rs"
)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    /// Install missing system packages without asking
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Run a kernel, a reduction and an allreduce on two ranks, and check the result
    Demo(example::Demo),
    /// Install what is missing, then lint and test
    Test(test::Test),
    /// Build an example in release mode and launch it
    Run(example::Run),
    /// Probe this machine, and record which back end later commands use
    SelectBackend(backend::Select),
    /// Time alpaka-rs beside its peers
    Bench(bench::Bench),
    /// Pack the device tests, the demo and the GPU benchmark for a node with no Rust
    Bundle(bundle::Bundle),
}

fn main() -> ExitCode {
    let Arguments { task, yes } = Arguments::parse();
    let outcome = match task {
        Task::Demo(demo) => demo.run(),
        Task::Test(test) => test.run(yes),
        Task::Run(example) => example.run(),
        Task::SelectBackend(select) => select.run(yes),
        Task::Bench(bench) => bench.run(yes),
        Task::Bundle(bundle) => bundle.run(yes),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
