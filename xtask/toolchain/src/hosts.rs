//! Two hosts on one machine, for traffic that really crosses a link.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, process};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{Family, Mpi, output};

/// The two ends of the link. They exist only inside our own namespaces.
const ADDRESSES: [&str; 2] = ["10.77.0.1", "10.77.0.2"];
const LINK: &str = "link0";

/// Stands in for `ssh HOST COMMAND`. Each host has its own network, name and processor.
const AGENT: &str = r#"#!/bin/sh
host=$((${1##*.} - 1))
shift
processor=$(echo "$ALPAKA_HOST_PROCESSORS" | cut -d, -f$((host + 1)))
exec ip netns exec "$ALPAKA_HOSTS-$host" unshare --uts taskset -c "$processor" \
    sh -c "hostname alpaka-host$host && $*"
"#;

/// Two network namespaces of our own making, joined by a veth pair. They go when this is dropped.
pub struct Hosts {
    name: String,
    folder: TempDir,
}

impl Hosts {
    /// Fails without iproute2, or without the privilege to make namespaces.
    pub fn new() -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "alpaka-{}-{}",
            process::id(),
            MADE.fetch_add(1, Ordering::Relaxed)
        );
        let hosts = Self {
            name,
            folder: TempDir::new()?,
        };
        fs::write(hosts.agent(), AGENT)?;
        fs::set_permissions(hosts.agent(), fs::Permissions::from_mode(0o700))?;
        let ip = |arguments: String| output(Command::new("ip").args(arguments.split(' ')));
        let [first, second] = [0, 1].map(|host| hosts.namespace(host));
        for namespace in [&first, &second] {
            ip(format!("netns add {namespace}")).context("cannot make a network namespace")?;
        }
        ip(format!(
            "-n {first} link add {LINK} type veth peer name {LINK} netns {second}"
        ))?;
        for (namespace, address) in [first, second].iter().zip(ADDRESSES) {
            ip(format!(
                "-n {namespace} address add {address}/24 dev {LINK}"
            ))?;
            ip(format!("-n {namespace} link set {LINK} up"))?;
            ip(format!("-n {namespace} link set lo up"))?;
        }
        (0..2).try_for_each(|host| hosts.await_link(host))?;
        Ok(hosts)
    }

    /// The kernel marks a link as running up to a second late, and until then UCX does not see it.
    fn await_link(&self, host: usize) -> Result<()> {
        let state = format!("cat /sys/class/net/{LINK}/operstate");
        for _ in 0..200 {
            if output(&mut self.inside(host, &state))?.trim() == "up" {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        anyhow::bail!("the link between the namespaces did not come up")
    }

    fn namespace(&self, host: usize) -> String {
        format!("{}-{host}", self.name)
    }

    fn agent(&self) -> PathBuf {
        self.folder.path().join("agent")
    }

    fn inside(&self, host: usize, arguments: &str) -> Command {
        let mut command = Command::new("ip");
        command
            .args(["netns", "exec", &self.namespace(host)])
            .args(arguments.split(' '));
        command
    }

    /// Limits each direction of the link, headers included.
    pub fn limit(&self, megabits_per_second: u32) -> Result<()> {
        let shape = format!(
            "tc qdisc replace dev {LINK} root tbf rate {megabits_per_second}mbit burst 128kb latency 50ms"
        );
        (0..2).try_for_each(|host| output(&mut self.inside(host, &shape)).map(drop))
    }

    /// The bytes that the first host has put on the link.
    pub fn bytes_sent(&self) -> Result<u64> {
        let counter = format!("cat /sys/class/net/{LINK}/statistics/tx_bytes");
        Ok(output(&mut self.inside(0, &counter))?.trim().parse()?)
    }

    /// The command that runs `program` with this many ranks on either host, in blocks, over TCP.
    pub fn launch(&self, mpi: &Mpi, ranks: [usize; 2], program: impl AsRef<OsStr>) -> Command {
        let launcher = mpi.launcher_for(ranks[0] + ranks[1]);
        let processors = processors();
        let mut command = self.inside(
            0,
            &format!("unshare --uts taskset -c {} sh -c", processors[0]),
        );
        command.args([r#"hostname alpaka-host0 && exec "$@""#, "sh"]);
        crate::append(&mut command, &launcher);
        command
            .env("ALPAKA_HOSTS", &self.name)
            .env("ALPAKA_HOST_PROCESSORS", processors.join(","));
        let hosts = format!(
            "{}:{},{}:{}",
            ADDRESSES[0], ranks[0], ADDRESSES[1], ranks[1]
        );
        command.args(["--bind-to", "none", "--host", &hosts]);
        if mpi.family() == Family::OpenMpi {
            let settings = [
                ("pml", "ob1"),
                ("btl", "self,vader,tcp"),
                ("btl_tcp_if_include", LINK),
                ("oob_tcp_if_include", LINK),
                ("rtc", "^hwloc"),
            ];
            command.envs(settings.map(|(name, value)| (format!("OMPI_MCA_{name}"), value)));
            command.env("OMPI_MCA_plm_rsh_agent", self.agent());
        } else {
            // UCX would otherwise notice that the hosts share a kernel, and go round the link.
            command
                .env("UCX_TLS", "self,tcp")
                .env("UCX_NET_DEVICES", LINK);
            command
                .args(["-iface", LINK, "-launcher", "rsh", "-launcher-exec"])
                .arg(self.agent());
        }
        command.arg(program);
        command
    }
}

/// The first and the last processor that this process may use.
fn processors() -> [String; 2] {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let list = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"))
        .unwrap_or("0");
    let numbers = || list.trim().split([',', '-']);
    [numbers().next(), numbers().next_back()].map(|number| number.unwrap_or("0").to_owned())
}

impl Drop for Hosts {
    fn drop(&mut self) {
        for host in 0..2 {
            // It may never have been made.
            let _ = Command::new("ip")
                .args(["netns", "delete", &self.namespace(host)])
                .output();
        }
    }
}
