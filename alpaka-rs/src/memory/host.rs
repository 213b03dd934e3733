//! Host memory: aligned, on huge pages when large, and refused when the machine lacks it.

use std::alloc::{self, Layout};
use std::fs::read_to_string;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, ErrorKind, Result};

pub(super) const HUGE_PAGE: usize = 2 << 20;
/// Large arrays start at different multiples of this into their first huge page. Otherwise equal
/// indices of all of them would compete for one set of each cache.
const STAGGER: usize = 4096 + 256;
const STAGGER_STEPS: usize = 16;
/// From this size, reading the system's free memory costs little beside touching the pages.
const CHECKED_BYTES: usize = 64 << 20;

/// Uninitialised memory, of a size that is not 0, whose pages may not exist until first touched.
pub(super) struct HostMemory {
    base: NonNull<u8>,
    layout: Layout,
    offset: usize,
}

impl HostMemory {
    pub fn new(wanted: Layout) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        require_available(wanted.size())?;
        let (mut layout, mut offset) = (Ok(wanted), 0);
        if wanted.size() >= HUGE_PAGE {
            if STAGGER.is_multiple_of(wanted.align()) {
                offset = COUNT.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS * STAGGER;
            }
            layout = Layout::from_size_align(wanted.size() + offset, wanted.align().max(HUGE_PAGE));
        }
        let layout = layout.map_err(|_| refused(wanted.size()))?;
        assert_ne!(layout.size(), 0);
        // SAFETY: the size is not 0.
        let base = unsafe { alloc::alloc(layout) };
        let base = NonNull::new(base).ok_or_else(|| refused(wanted.size()))?;
        advise_huge_pages(base.as_ptr(), layout.size());
        Ok(Self {
            base,
            layout,
            offset,
        })
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the offset was added to the size.
        unsafe { self.base.add(self.offset) }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) }
    }
}

/// `Vec::with_capacity`, with an error in place of an abort.
pub(crate) fn vec_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let bytes = super::byte_size::<T>(len)?;
    require_available(bytes)?;
    let mut values = Vec::<T>::new();
    values.try_reserve_exact(len).map_err(|_| refused(bytes))?;
    advise_huge_pages(values.as_mut_ptr().cast(), bytes);
    Ok(values)
}

/// Asks for huge pages wherever one fits in these bytes of host memory. A refusal costs only speed.
pub(super) fn advise_huge_pages(start: *mut u8, bytes: usize) {
    let skip = start.addr().wrapping_neg() % HUGE_PAGE;
    let whole = bytes.saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes neither contents nor permissions.
        unsafe {
            libc::madvise(start.wrapping_add(skip).cast(), whole, libc::MADV_HUGEPAGE)
        };
    }
}

fn refused(bytes: usize) -> Error {
    let message = format!("cannot allocate {bytes} bytes of host memory");
    Error::new(ErrorKind::OutOfMemory, message)
}

/// Linux grants more than it has, and kills the process that then touches it.
pub(super) fn require_available(bytes: usize) -> Result<()> {
    match (bytes >= CHECKED_BYTES).then(available_bytes).flatten() {
        Some(available) if available < bytes as u64 => {
            let message = format!("{}: {available} are available", refused(bytes));
            Err(Error::new(ErrorKind::OutOfMemory, message))
        }
        _ => Ok(()),
    }
}

fn available_bytes() -> Option<u64> {
    let info = read_to_string("/proc/meminfo").ok()?;
    let field = |name: &str| {
        let line = info.lines().find_map(|line| line.strip_prefix(name))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    let in_memory = field("MemAvailable:")?.min(cgroup_limit().unwrap_or(u64::MAX));
    Some(in_memory + field("SwapFree:").unwrap_or(0))
}

/// The lowest memory limit on this process's cgroup or one above it, as Slurm and containers set.
fn cgroup_limit() -> Option<u64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let limit_of = |line: &str| {
        let (root, file, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => ("/sys/fs/cgroup", "memory.max", group),
            ("memory", group) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => return None,
        };
        let read = |group: &std::path::Path| {
            let text = read_to_string(format!("{root}{}/{file}", group.display())).ok()?;
            text.trim().parse::<u64>().ok()
        };
        std::path::Path::new(group)
            .ancestors()
            .filter_map(read)
            .min()
    };
    groups.lines().filter_map(limit_of).min()
}
