//! The collectives beside every MPI that is installed. `alpaka-perf` times ours, and `peer.c` theirs.

mod contest;
mod solver;

use alpaka_bench::toolchain::{Family, Hosts};
use alpaka_bench::{Against, Label, Mpi, Program, Record, Result, Suite, Target};

use self::contest::{Contest, PERF, key};

const NOT_SLOWER: Target = Target::AtLeast(Against::Fastest, 1.0);
const LEVEL: Target = Target::AtLeast(Against::Fastest, 0.95);

fn main() -> Result<()> {
    solver::run_if_a_rank()?;
    let mut suite = Suite::new("collectives")?;
    allreduce(&mut suite)?;
    on_one_node(&mut suite)?;
    interfaces_and_types(&mut suite)?;
    oversubscribed(&mut suite)?;
    across_hosts(&mut suite)?;
    solver::compare(&mut suite)?;
    suite.finish()
}

/// Sizes in bytes that are whole floats for each of two ranks.
fn sizes(suite: &mut Suite, smallest: usize, largest: usize) -> Vec<usize> {
    suite
        .sizes(smallest / 8, largest / 8)
        .into_iter()
        .map(|pairs| 8 * pairs)
        .collect()
}

/// Against every peer, oneCCL included.
fn allreduce(suite: &mut Suite) -> Result<()> {
    const GROUPS: [&str; 4] = [
        "allreduce",
        "allreduce, misaligned",
        "allreduce, then read",
        "allreduce, allocated",
    ];
    if !GROUPS.iter().any(|group| suite.wants(group)) {
        return Ok(());
    }
    let sizes = sizes(suite, 8, 64 << 20);
    let modes = &["plain", "misaligned", "read"][..if suite.quick() { 1 } else { 3 }];
    let contest = Contest::new("allreduce", &sizes, modes);
    // As many runs as each peer has, with its two settings of `malloc`.
    let (mpi, runs) = (Mpi::of_build()?, if suite.quick() { 1 } else { 2 });
    let mut programs: Vec<_> = (0..runs)
        .map(|_| contest.ours(&mpi, 2, &["allocated"]))
        .collect();
    programs.extend(suite.mpi_peers(&contest::peer(), 2, &contest.arguments())?);
    programs.extend(suite.oneccl_peer(&contest::peer(), 2, &contest.arguments())?);
    let timings = suite.programs(programs)?;
    for &bytes in &sizes {
        for (group, mode) in GROUPS.iter().zip(modes) {
            suite.record(
                timings.record(group, bytes, &key("allreduce", mode, bytes))?,
                &[NOT_SLOWER],
            );
        }
        if bytes >= 4 << 20 {
            let seconds = timings
                .record(GROUPS[3], bytes, &key("allreduce", "allocated", bytes))?
                .seconds;
            let plain = timings.record(GROUPS[3], bytes, &key("allreduce", "plain", bytes))?;
            suite.record(
                contest::against_system_mpis(Record { seconds, ..plain }),
                &[Target::AtLeast(Against::Fastest, 3.0)],
            );
        }
    }
    for against in [
        Against::Peer("Open MPI"),
        Against::Peer("MPICH"),
        Against::Fastest,
    ] {
        suite.mean_target("allreduce", against, 2.0);
    }
    Ok(())
}

/// Against the faster of Open MPI and MPICH.
fn on_one_node(suite: &mut Suite) -> Result<()> {
    let goals = [
        ("reduce", 2.0),
        ("reduce_scatter", 2.0),
        ("broadcast", 1.3),
        ("allgather", 1.3),
        ("alltoall", 1.3),
        ("barrier", 1.3),
    ];
    let group = |collective: &str| format!("one node: {collective}");
    let goals: Vec<_> = goals
        .into_iter()
        .filter(|(collective, _)| suite.wants(&group(collective)))
        .collect();
    if goals.is_empty() {
        return Ok(());
    }
    let largest = if suite.quick() { 8 << 20 } else { 64 << 20 };
    let sizes = sizes(suite, 8, largest);
    let names: Vec<&str> = goals.iter().map(|(collective, _)| *collective).collect();
    let contest = Contest::new(&names.join(","), &sizes, &["plain"]);
    let mut programs = vec![contest.ours(&Mpi::of_build()?, 2, &[])];
    programs.extend(contest.system_mpis(suite, |mpi, program| mpi.launch_to_time(2, program))?);
    let timings = suite.programs(programs)?;
    for (collective, goal) in goals {
        for &bytes in if collective == "barrier" {
            &[0][..]
        } else {
            &sizes
        } {
            // MPI's root does not wait for the others, and so cannot learn that they disagree.
            let exempt = matches!(collective, "reduce" | "broadcast") && bytes < 4096;
            let group = group(collective) + if exempt { ", short" } else { "" };
            suite.record(
                timings.record(&group, bytes, &key(collective, "plain", bytes))?,
                if exempt { &[] } else { &[LEVEL] },
            );
        }
        suite.mean_target(&group(collective), Against::Fastest, goal);
    }
    Ok(())
}

/// No way of calling, and no type or operator, falls far behind the plain sum of floats.
fn interfaces_and_types(suite: &mut Suite) -> Result<()> {
    let mpi = Mpi::of_build()?;
    let ours = |arguments: &[&str]| {
        let mut command = mpi.launch_to_time(2, PERF);
        command.arg("--seconds").args(arguments);
        Program::ours(command)
    };
    if suite.wants("allreduce interfaces") {
        let sizes = sizes(suite, 1 << 10, 16 << 20);
        let timings = suite.programs(vec![ours(&[
            "--sizes",
            &contest::list(&sizes),
            "--mode",
            "in_place,non_blocking",
        ])])?;
        for bytes in sizes {
            let [blocking, record] = ["in_place", "non_blocking"].map(|mode| {
                timings.record(
                    "allreduce interfaces: non-blocking",
                    bytes,
                    &key("allreduce", mode, bytes),
                )
            });
            suite.record(
                record?.reference("blocking", blocking?.seconds),
                &[Target::AtLeast(Against::Peer("blocking"), 1.0 / 1.1)],
            );
        }
    }
    if suite.wants("allreduce types") {
        const BYTES: usize = 32 << 20;
        let families = [
            ("sum", "u8,i16,f16,bf16,c32"),
            ("max", "u64,f16,f32"),
            ("minloc", "f32_loc,f64_loc"),
            ("product", "u8,i64,c64"),
            ("mean", "bf16"),
            ("xor", "bool"),
            ("bitor", "u32"),
        ];
        let reference = ours(&["--sizes", &BYTES.to_string()]);
        let reference = suite
            .programs(vec![reference])?
            .record("", BYTES, &key("allreduce", "plain", BYTES))?
            .seconds;
        for (operator, types) in
            families
                .into_iter()
                .take(if suite.quick() { 1 } else { families.len() })
        {
            let timings = suite.programs(vec![ours(&[
                "--sizes",
                &BYTES.to_string(),
                "-o",
                operator,
                "-d",
                types,
            ])])?;
            for element in types.split(',') {
                let label = Label::from(format!("{operator} of {element}"));
                let record = timings.record(
                    "allreduce types",
                    label,
                    &format!("allreduce {element} plain {BYTES}"),
                )?;
                suite.record(
                    record.reference("sum of f32", reference),
                    &[Target::AtLeast(Against::Peer("sum of f32"), 0.5)],
                );
            }
        }
    }
    Ok(())
}

/// More ranks than cores, against Open MPI with yielding on.
fn oversubscribed(suite: &mut Suite) -> Result<()> {
    for ranks in [4, 8, 5]
        .into_iter()
        .take(if suite.quick() { 1 } else { 3 })
    {
        let group = format!("{ranks} ranks on 2 cores");
        let Some(open_mpi) = suite
            .optional("Open MPI", Mpi::system(Family::OpenMpi))
            .filter(|_| suite.wants(&group))
        else {
            continue;
        };
        let largest = if suite.quick() { 1 << 20 } else { 16 << 20 };
        let sizes = sizes(suite, 8, largest);
        let contest = Contest::new("allreduce", &sizes, &["plain"]);
        let mut theirs =
            contest::on_two_cores(&open_mpi, ranks, contest::peer().mpi_program(&open_mpi)?);
        theirs
            .args(contest.arguments())
            .env("OMPI_MCA_mpi_yield_when_idle", "1")
            .envs(contest::KEEP_MEMORY);
        let ours = contest.perf(contest::on_two_cores(&Mpi::of_build()?, ranks, PERF), &[]);
        let timings = suite.programs(vec![ours, Program::new("Open MPI", theirs)])?;
        for bytes in sizes {
            suite.record(
                timings.record(&group, bytes, &key("allreduce", "plain", bytes))?,
                &[],
            );
        }
        suite.mean_target(&group, Against::Fastest, 1.5);
    }
    Ok(())
}

/// One rank in each of two network namespaces: at the kernel's own speed, and at 1 Gbit/s.
fn across_hosts(suite: &mut Suite) -> Result<()> {
    for (group, smallest, largest) in [
        ("two hosts", 8, 64 << 20),
        ("two hosts at 1 Gbit/s", 4 << 20, 16 << 20),
    ] {
        let limited = smallest > 8;
        if !suite.wants(group) || (suite.quick() && limited) {
            continue;
        }
        let Some(hosts) = suite.optional("network namespaces", Hosts::new()) else {
            continue;
        };
        if limited {
            hosts.limit(1000)?;
        }
        let largest = if suite.quick() { 1 << 20 } else { largest };
        let sizes = sizes(suite, smallest, largest);
        let contest = Contest::new("allreduce", &sizes, &["plain"]);
        let mut programs = vec![contest.perf(hosts.launch(&Mpi::of_build()?, [1, 1], PERF), &[])];
        programs
            .extend(contest.system_mpis(suite, |mpi, program| hosts.launch(mpi, [1, 1], program))?);
        let timings = suite.programs(programs)?;
        for bytes in sizes {
            let record = timings.record(group, bytes, &key("allreduce", "plain", bytes))?;
            // Between two ranks the message crosses the link once in each direction.
            let record = if limited {
                record.reference("the link", bytes as f64 * 8.0 / 1e9)
            } else {
                record
            };
            suite.record(
                record,
                &[LEVEL, Target::AtLeast(Against::Peer("the link"), 0.9)]
                    [..1 + usize::from(limited)],
            );
        }
    }
    Ok(())
}
