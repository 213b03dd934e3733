//! Which calls we serve, and how their arguments become ours.

use std::ffi::c_int;

use alpaka::Result;
use alpaka_collectives::mpi::ffi;
use alpaka_collectives::raw::{self, Contents, IN_PLACE, Outcome, Reduction};
use alpaka_collectives::{Communicator, Compression};

use crate::pairs::Room;
use crate::predefined::Datatype;
use crate::sizes::{SHORTEST_BROADCAST, SHORTEST_REDUCE};
use crate::{communicators, pointers};

const PASSED_ON: Result<Outcome> = Ok(Outcome::Declined);

/// The arguments that `MPI_Allreduce` and `MPI_Reduce` share.
#[derive(Clone, Copy)]
pub(crate) struct Reduce {
    send: *const u8,
    receive: *mut u8,
    count: c_int,
    datatype: ffi::MPI_Datatype,
    operator: ffi::MPI_Op,
    comm: ffi::MPI_Comm,
}

/// `root` as a rank, if it is one and we are likely to win a collective that has one. Between
/// nodes MPI's trees send no more than ours, unless ours compress.
fn worthwhile_root(communicator: &Communicator, root: c_int) -> Option<usize> {
    let wins =
        communicator.nodes().len() == 1 || communicator.options().compression != Compression::Off;
    let root = usize::try_from(root).ok()?;
    (wins && root < communicator.size()).then_some(root)
}

/// Whether `pointer` can be a buffer of a predefined type. If not, MPI will say what is wrong.
fn is_buffer(pointer: *const u8) -> bool {
    !pointer.is_null() && pointer != IN_PLACE.cast()
}

impl Reduce {
    pub fn new(
        send: *const u8,
        receive: *mut u8,
        count: c_int,
        datatype: ffi::MPI_Datatype,
        operator: ffi::MPI_Op,
        comm: ffi::MPI_Comm,
    ) -> Self {
        Self {
            send,
            receive,
            count,
            datatype,
            operator,
            comm,
        }
    }

    /// Serves the call, or declines it as every other rank does.
    ///
    /// # Safety
    ///
    /// The arguments are those of a program's call.
    #[inline(always)]
    pub unsafe fn serve(self, root: Option<c_int>) -> Result<Outcome> {
        let (Some(datatype), Ok(count @ 1..)) =
            (Datatype::find(self.datatype), usize::try_from(self.count))
        else {
            return PASSED_ON;
        };
        let len = count * datatype.extent();
        if root.is_some() && len < SHORTEST_REDUCE {
            return PASSED_ON;
        }
        let Some(reduction) = datatype.reduction(self.operator) else {
            return PASSED_ON;
        };
        // SAFETY: the caller's promise.
        unsafe {
            let Some(communicator) = communicators::find(self.comm) else {
                return PASSED_ON;
            };
            let communicator = communicator.as_ref().map_err(Clone::clone)?;
            match root.map(|root| worthwhile_root(communicator, root)) {
                Some(None) => PASSED_ON,
                root => self.vote(communicator, datatype, reduction, len, root.flatten()),
            }
        }
    }

    unsafe fn vote(
        self,
        communicator: &Communicator,
        datatype: &Datatype,
        reduction: &Reduction,
        len: usize,
        root: Option<usize>,
    ) -> Result<Outcome> {
        let (receive, receives) = (
            self.receive,
            root.is_none_or(|root| root == communicator.rank()),
        );
        let in_place = receives && self.send == IN_PLACE.cast();
        let send = if in_place { receive } else { self.send };
        let both = receives && !in_place;
        let buffers = &[send, receive][..1 + usize::from(both)];
        let serve = buffers.iter().copied().all(is_buffer)
            && (!both || send.addr().abs_diff(receive.addr()) >= len)
            && pointers::on_host(buffers);
        let count = len / reduction.element_size();
        // SAFETY: if `serve` is true these are the program's host buffers, equal or disjoint.
        unsafe {
            let reduce = |buffers, serve| {
                raw::reduce(
                    communicator,
                    buffers,
                    count,
                    (*reduction, datatype.contents),
                    root,
                    serve,
                )
            };
            let Some(pair) = datatype.gaps.filter(|_| serve) else {
                return reduce((send, receive), serve);
            };
            let mut room = Room::new();
            let Some(copy) = room.take(len) else {
                return reduce((send, receive), false);
            };
            (pair.copy)(send, copy, count);
            let outcome = reduce((copy, copy), true)?;
            if receives && outcome == Outcome::Served {
                (pair.copy)(copy, receive, count);
            }
            Ok(outcome)
        }
    }
}

/// The bytes of data in one element of a datatype that we do not know, or 0 if it is none.
#[inline]
unsafe fn size_of_unknown(datatype: ffi::MPI_Datatype) -> usize {
    let mut size = 0;
    // SAFETY: the datatype is the program's. Before `MPI_Init` this fails as its call would.
    unsafe {
        if datatype != ffi::RSMPI_DATATYPE_NULL {
            ffi::PMPI_Type_size_x(datatype, &mut size);
        }
    }
    usize::try_from(size).unwrap_or(0)
}

/// Serves `MPI_Bcast`, or declines it as every other rank does.
///
/// Ranks may describe the same data with different datatypes, so only its length is theirs to
/// decide on alone.
///
/// # Safety
///
/// The arguments are those of a program's call.
#[inline(always)]
pub(crate) unsafe fn broadcast(
    data: *mut u8,
    count: c_int,
    datatype: ffi::MPI_Datatype,
    root: c_int,
    comm: ffi::MPI_Comm,
) -> Result<Outcome> {
    let known = Datatype::find(datatype);
    // SAFETY: the caller's promise. If `serve` is true, `data` is `len` bytes of host memory.
    unsafe {
        let size = known.map_or_else(|| size_of_unknown(datatype), |known| known.size);
        let len = size.saturating_mul(usize::try_from(count).unwrap_or(0));
        if len < SHORTEST_BROADCAST {
            return PASSED_ON;
        }
        let Some(communicator) = communicators::find(comm) else {
            return PASSED_ON;
        };
        let communicator = communicator.as_ref().map_err(Clone::clone)?;
        let Some(root) = worthwhile_root(communicator, root) else {
            return PASSED_ON;
        };
        let plain = known.filter(|known| known.gaps.is_none());
        let serve = plain.is_some() && is_buffer(data) && pointers::on_host(&[data]);
        let contents = plain.map_or(Contents::of::<u8>(), |plain| plain.contents);
        raw::broadcast(communicator, (data, len), contents, root, serve)
    }
}
