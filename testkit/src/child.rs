//! Tests that need a process of their own, because settings are read once or are process-wide.

use std::process::Command;

const CASE: &str = "ALPAKA_TEST_CHILD";

/// Runs `body` in a new process with `variables` set, and gives what it wrote to standard error.
///
/// The child runs the calling test again, where only the call with the same variables has any
/// effect, and ends the process. So assert on the text after the test's last call.
///
/// # Panics
///
/// If the child fails.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    let case = format!("{variables:?}");
    if let Ok(wanted) = std::env::var(CASE) {
        if wanted == case {
            body();
            println!("{CASE} ran");
            std::process::exit(0);
        }
        return String::new();
    }
    let output = Command::new(std::env::current_exe().expect("the test's path"))
        .args([&crate::test_name(), "--exact", "--nocapture"])
        .envs(variables.iter().copied())
        .env(CASE, &case)
        .output()
        .expect("the test starts again");
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let ran = output.status.success() && out.contains(&format!("{CASE} ran"));
    assert!(ran, "with {case}, {}:\n{out}{err}", output.status);
    err.into_owned()
}
