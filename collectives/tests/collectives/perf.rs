//! The `alpaka-perf` program.

use std::process::{Command, Output};

use serde_json::Value;

fn perf(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_alpaka-perf"));
    command
        .args(arguments.split(' '))
        .env("ALPAKA_RANKS", "3")
        .output()
        .unwrap()
}

fn rows(arguments: &str) -> Vec<Value> {
    let output = perf(&format!("--json -n 2 {arguments}"));
    assert!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let rows: Vec<Value> = output
        .stdout
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
        .map(|line| serde_json::from_slice(line).unwrap())
        .collect();
    assert!(rows.iter().all(|row| row["wrong"] == 0
        && row["ranks"] == 3
        && row["microseconds"].as_f64() > Some(0.0)));
    rows
}

#[test]
fn times_and_checks_every_collective_type_and_mode() {
    let all = "allreduce,reduce,reduce_scatter,inclusive_scan,exclusive_scan,broadcast,allgather,gather,scatter,alltoall";
    assert_eq!(
        rows(&format!(
            "{all} barrier -b 24 -e 2K -f 64 -r 2 -d BF16 -o mean"
        ))
        .len(),
        21
    );
    assert_eq!(
        rows("--sizes 0,100 -d u8,i64,f16,c64,bool,f64_loc --device host").len(),
        12
    );
    let modes = rows("--sizes 30K --mode plain,misaligned,allocated,read,in_place,non_blocking");
    let ratio = modes[5]["bus_gb_per_s"].as_f64().unwrap()
        / modes[5]["algorithm_gb_per_s"].as_f64().unwrap();
    assert!((ratio - 4.0 / 3.0).abs() < 1e-9 && modes[5]["count"] == 7680);

    let table = String::from_utf8(perf("--sizes 8 -n 1").stdout).unwrap();
    assert!(
        table.contains("3 ranks") && table.contains("bus GB/s") && table.lines().count() == 3,
        "{table}"
    );
}

#[test]
fn bad_arguments_are_named() {
    let mistakes = [
        ("-d f32 -o bitand", "one of sum, product"),
        ("-d f8", "one of u8"),
        ("allsum", "one of allreduce"),
        ("-b 8X", "may end in K"),
        ("--fast", "no option --fast"),
        ("reduce -r 3", "root is 3"),
        ("broadcast --mode in_place", "allreduce alone"),
        ("--sizes 16000000000G", "cannot allocate"),
    ];
    for (arguments, part) in mistakes {
        let output = perf(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(part),
            "{arguments}: {message}"
        );
    }
}
