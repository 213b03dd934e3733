//! Memory that the ranks of a node share.
//!
//! Between processes it is an anonymous file, which the others open through `/proc`. It has no
//! name in any file system, so nothing is left behind however the job ends, and the size of
//! `/dev/shm` does not limit it.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;

use crate::bytes::Bytes;

/// What another rank needs to open a segment: the maker's process, its descriptor, and a token.
/// All zero means that there is no segment.
pub(crate) type Ticket = [u64; 3];

/// The descriptor in the ticket of a segment that only threads of this process can open.
const NO_FILE: u64 = u64::MAX;

/// The segments that in-process ranks can open, by token.
static OFFERED: Mutex<BTreeMap<u64, Weak<Segment>>> = Mutex::new(BTreeMap::new());

/// Zeroed, page-aligned memory, followed by the token.
pub(crate) struct Segment {
    map: MmapRaw,
    len: usize,
}

/// Keeps a [`Ticket`] valid.
pub(crate) struct Offer {
    pub ticket: Ticket,
    _file: Option<File>,
}

impl Drop for Offer {
    fn drop(&mut self) {
        OFFERED.lock().remove(&self.ticket[2]);
    }
}

impl Segment {
    pub fn create(len: usize, in_process: bool) -> io::Result<(Arc<Self>, Offer)> {
        let total = len
            .checked_add(size_of::<u64>())
            .ok_or(io::ErrorKind::OutOfMemory)?;
        // The kernel accounts for private memory up front, and so refuses a size that a shared
        // file would be granted and later be killed for.
        let private = MmapOptions::new().len(total).map_anon()?.into();
        let (map, file, descriptor) = if in_process {
            (private, None, NO_FILE)
        } else {
            drop(private);
            let (file, descriptor) = anonymous_file(total as u64)?;
            (MmapRaw::map_raw(&file)?, Some(file), descriptor)
        };
        let segment = Arc::new(Self { map, len });
        let token = RandomState::new().hash_one(segment.map.as_ptr()) | 1;
        segment.whole().skip(len).write(token);
        OFFERED.lock().insert(token, Arc::downgrade(&segment));
        Ok((
            segment,
            Offer {
                ticket: [std::process::id().into(), descriptor, token],
                _file: file,
            },
        ))
    }

    pub fn open([process, descriptor, token]: Ticket, len: usize) -> io::Result<Arc<Self>> {
        let stranger = || io::Error::other("the ranks do not see each other's processes");
        if token == 0 {
            return Err(io::Error::other("the node's first rank could not make it"));
        }
        if descriptor == NO_FILE {
            return OFFERED
                .lock()
                .get(&token)
                .and_then(Weak::upgrade)
                .ok_or_else(stranger);
        }
        // In another process namespace the number means another process, whose files are not ours.
        let path = format!("/proc/{process}/fd/{descriptor}");
        if !std::fs::read_link(&path)?
            .to_string_lossy()
            .starts_with("/memfd:alpaka")
        {
            return Err(stranger());
        }
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?;
        let segment = Self { map, len };
        let fits = segment.map.len() == len + size_of::<u64>();
        if fits && segment.whole().skip(len).read::<u64>() == token {
            Ok(Arc::new(segment))
        } else {
            Err(stranger())
        }
    }

    fn whole(&self) -> Bytes {
        // SAFETY: the mapping lives as long as `self`, which those who use the bytes hold.
        unsafe { Bytes::new(self.map.as_ptr(), self.map.len()) }
    }

    #[inline]
    pub fn bytes(&self) -> Bytes {
        self.whole().part(0, self.len)
    }

    /// The flag at `offset`, which no rank accesses in any other way.
    #[inline]
    pub fn flag(&self, offset: usize) -> &AtomicU32 {
        assert!(offset.is_multiple_of(4) && offset + 4 <= self.len);
        // SAFETY: in bounds, aligned, and mapped for as long as `self`.
        unsafe { AtomicU32::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }
}

#[cfg(target_os = "linux")]
fn anonymous_file(len: u64) -> io::Result<(File, u64)> {
    use rustix::process::{Resource, getrlimit};
    use std::os::fd::AsRawFd;

    // Going over this limit raises a signal, not an error.
    if getrlimit(Resource::Fsize)
        .current
        .is_some_and(|limit| limit < len)
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = File::from(rustix::fs::memfd_create(
        "alpaka",
        rustix::fs::MemfdFlags::CLOEXEC,
    )?);
    file.set_len(len)?;
    let descriptor = file.as_raw_fd() as u64;
    Ok((file, descriptor))
}

#[cfg(not(target_os = "linux"))]
fn anonymous_file(_len: u64) -> io::Result<(File, u64)> {
    Err(io::Error::other("processes share memory only on Linux"))
}

/// Whether the process with this id has ended, even if its parent has yet to notice.
#[cfg(target_os = "linux")]
pub(crate) fn process_is_dead(id: u32) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::Errno;
    use rustix::process::{Pid, PidfdFlags, pidfd_open, test_kill_process};

    let Some(id) = Pid::from_raw(id as i32) else {
        return false;
    };
    match pidfd_open(id, PidfdFlags::empty()) {
        Ok(process) => {
            let at_once = Timespec {
                tv_sec: 0,
                tv_nsec: 0,
            };
            poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&at_once)) == Ok(1)
        }
        Err(_) => test_kill_process(id) == Err(Errno::SRCH),
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn process_is_dead(_id: u32) -> bool {
    false
}
