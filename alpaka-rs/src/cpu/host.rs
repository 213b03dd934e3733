//! What the operating system and the launcher allow this process.

use std::path::Path;

/// The file's text without surrounding space, if it can be read.
pub(super) fn read_trimmed(path: impl AsRef<Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}

/// The processors that this process may run on, and those that its parent may.
pub(super) fn allowed_cpus() -> (usize, usize) {
    let portable = || std::thread::available_parallelism().map_or(1, usize::from);
    let own = affinity(std::process::id()).unwrap_or_else(portable);
    #[cfg(unix)]
    if let Some(parent) = affinity(std::os::unix::process::parent_id()) {
        return (own, parent.max(own));
    }
    (own, own)
}

fn affinity(process: u32) -> Option<usize> {
    let status = read_trimmed(format!("/proc/{process}/status"))?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed:"))?;
    let allowed: u32 = mask
        .chars()
        .filter_map(|digit| digit.to_digit(16))
        .map(u32::count_ones)
        .sum();
    // The mask may name processors that could be plugged in but are not.
    let online = read_trimmed("/sys/devices/system/cpu/online").and_then(|list| count_cpus(&list));
    Some((allowed as usize).min(online.unwrap_or(usize::MAX))).filter(|&count| count > 0)
}

/// The length of a list such as `0-3,8`.
pub(super) fn count_cpus(list: &str) -> Option<usize> {
    let length = |run: &str| {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        (last.parse::<usize>().ok()? + 1).checked_sub(first.parse().ok()?)
    };
    list.split(',').map(length).sum()
}

/// The processors' worth of time that this process's control groups allow, if they set a limit.
pub(super) fn quota() -> Option<f64> {
    quota_under(
        Path::new("/sys/fs/cgroup"),
        &read_trimmed("/proc/self/cgroup")?,
    )
}

fn quota_under(root: &Path, membership: &str) -> Option<f64> {
    let of_group = |group: &Path| {
        let version_1 = || {
            let [quota, period] = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
                .map(|name| read_trimmed(group.join(name)));
            Some(format!("{} {}", quota?, period?))
        };
        let text = read_trimmed(group.join("cpu.max")).or_else(version_1)?;
        let (quota, period) = text.split_once(' ')?;
        Some(quota.parse::<f64>().ok()? / period.parse::<f64>().ok()?).filter(|&cpus| cpus > 0.0)
    };
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        if !controllers
            .split(',')
            .any(|name| matches!(name, "" | "cpu"))
        {
            return None;
        }
        let groups = Path::new(group)
            .ancestors()
            .map(|group| root.join(controllers).join(group));
        groups.filter_map(|group| of_group(&group)).reduce(f64::min)
    };
    membership.lines().filter_map(of_line).reduce(f64::min)
}

/// How many ranks the launcher says it started on this node.
pub(super) fn launcher_ranks() -> Option<usize> {
    let variable = |name| std::env::var(name).ok();
    // Open MPI; MPICH and Intel MPI; MVAPICH; HPE's PALS.
    let names = [
        "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS",
        "MV2_COMM_WORLD_LOCAL_SIZE",
        "PALS_LOCAL_SIZE",
    ];
    let slurm = || {
        slurm_tasks(
            &variable("SLURM_STEP_TASKS_PER_NODE")?,
            variable("SLURM_NODEID")?.parse().ok()?,
        )
    };
    names
        .into_iter()
        .find_map(|name| variable(name)?.parse().ok())
        .or_else(slurm)
        .filter(|&ranks| ranks > 0)
}

/// Node `node`'s entry in a list such as `4(x2),3`.
fn slurm_tasks(list: &str, mut node: usize) -> Option<usize> {
    for run in list.split(',') {
        let (tasks, nodes) = run
            .trim_end_matches(')')
            .split_once("(x")
            .unwrap_or((run, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_in_the_kernels_and_slurms_notation() {
        assert_eq!(count_cpus("0-3,8,10-11"), Some(7));
        assert_eq!(count_cpus(""), None);
        let tasks = [0, 1, 2, 3].map(|node| slurm_tasks("4(x2),3", node));
        assert_eq!(tasks, [Some(4), Some(4), Some(3), None]);
    }

    #[test]
    fn the_tightest_enclosing_group_sets_the_quota() {
        let root = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        write("job/cpu.max", "250000 100000\n");
        write("job/step/cpu.max", "max 100000\n");
        write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
        write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
        write("cpu,cpuacct/box/cpu.cfs_quota_us", "50000\n");
        write("cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
        let quota = |membership| quota_under(root.path(), membership);
        assert_eq!(quota("0::/job/step"), Some(2.5));
        assert_eq!(quota("0::/"), None);
        assert_eq!(quota("4:memory:/job\n3:cpu,cpuacct:/box"), Some(0.5));
        assert_eq!(quota("3:cpu,cpuacct:/"), None);
    }
}
