//! The sizes of the processor's caches.

use std::path::Path;
use std::sync::LazyLock;

use super::host::{count_cpus, read_trimmed};

/// The data caches that one core reads through, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheSizes {
    /// The first-level data cache.
    pub l1: usize,
    /// The second-level cache.
    pub l2: usize,
    /// The last-level cache, which cores usually share. It is `l2` where there is no third level.
    pub l3: usize,
    /// One cache line.
    pub line: usize,
    /// The processors that share one `l3`.
    pub(super) l3_sharers: usize,
}

/// What a system that describes no caches is taken to have.
const TYPICAL: CacheSizes = CacheSizes {
    l1: 32 << 10,
    l2: 1 << 20,
    l3: 16 << 20,
    line: 64,
    l3_sharers: usize::MAX,
};

static SIZES: LazyLock<CacheSizes> =
    LazyLock::new(|| read(Path::new("/sys/devices/system/cpu/cpu0/cache")));

/// This processor's caches, or typical ones where the system does not tell.
#[inline]
pub fn cache_sizes() -> CacheSizes {
    *SIZES
}

/// The bytes in one cache line.
#[inline]
pub fn cacheline() -> usize {
    SIZES.line
}

fn read(folder: &Path) -> CacheSizes {
    let mut sizes = TYPICAL;
    for cache in (0..)
        .map(|index| folder.join(format!("index{index}")))
        .take_while(|cache| cache.exists())
    {
        let field = |name| read_trimmed(cache.join(name)).unwrap_or_default();
        let number = |name| {
            field(name)
                .trim_end_matches('K')
                .parse::<usize>()
                .ok()
                .filter(|&n| n > 0)
        };
        let Some(bytes) = number("size").map(|kibibytes| kibibytes << 10) else {
            continue;
        };
        match number("level") {
            _ if field("type") == "Instruction" => {}
            Some(1) => {
                sizes.l1 = bytes;
                sizes.line = number("coherency_line_size")
                    .filter(|n| n.is_power_of_two())
                    .unwrap_or(sizes.line);
            }
            Some(2) => (sizes.l2, sizes.l3) = (bytes, bytes),
            Some(3) => {
                sizes.l3 = bytes;
                sizes.l3_sharers = count_cpus(&field("shared_cpu_list"))
                    .unwrap_or(usize::MAX)
                    .max(1);
            }
            _ => {}
        }
    }
    sizes
}
