//! Writing results: through the caches, or past them when the message is too long to stay there.

use std::mem::MaybeUninit;

use alpaka::cpu;

use crate::bytes::Bytes;
use crate::reduction::Reduction;

/// How much is combined or copied at a time, so that it is still in the first-level cache after.
pub(crate) const BLOCK: usize = 2048;

pub(crate) struct Sink {
    streams: bool,
}

impl Sink {
    /// For `ranks` ranks that each write `receive`. A result that replaces `send` is never streamed,
    /// since its cache lines have just been read.
    #[inline]
    pub fn new(send: Bytes, receive: Bytes, ranks: usize) -> Self {
        let long = receive.len() > 1 << 20 && receive.len() * ranks >= cpu::streaming_threshold();
        Self {
            streams: long && send != receive,
        }
    }

    #[inline]
    pub fn copy(&self, out: Bytes, from: Bytes) {
        let from = from.part(0, out.len());
        if !self.streams || out == from {
            return out.pull_from(from);
        }
        // SAFETY: two different blocks do not overlap, and dropping the sink is the fence.
        unsafe { cpu::stream_bytes(from.as_ptr(), out.as_ptr(), out.len()) }
    }

    /// Fills `out` from the start of `tray`, and claims as much of the tray after that.
    #[inline]
    pub fn take(&self, out: Bytes, tray: Bytes) {
        let (from, next) = (tray.part(0, out.len()), tray.window(out.len(), out.len()));
        if self.streams {
            next.claim();
            self.copy(out, from);
        } else {
            out.pull_and_claim(from, next);
        }
    }

    /// Whether what is written leaves the cache.
    #[inline]
    pub fn streams(&self) -> bool {
        self.streams
    }

    /// As [`Reduction::combine`].
    #[inline]
    pub fn combine(
        &self,
        reduction: &Reduction,
        out: Bytes,
        inputs: usize,
        input: impl Fn(usize) -> Bytes,
        finish: Option<usize>,
    ) {
        if !self.streams || reduction.element_size() > BLOCK {
            return reduction.combine(out, inputs, input, finish);
        }
        self.combine_and_stream(reduction, out, inputs, &input, finish);
    }

    #[inline(never)]
    fn combine_and_stream(
        &self,
        reduction: &Reduction,
        out: Bytes,
        inputs: usize,
        input: &dyn Fn(usize) -> Bytes,
        finish: Option<usize>,
    ) {
        #[repr(align(64))]
        struct Tile(MaybeUninit<[u8; BLOCK]>);
        let mut tile = Tile(MaybeUninit::uninit());
        // SAFETY: the tile outlives its use below.
        let tile = unsafe { Bytes::new(tile.0.as_mut_ptr().cast(), BLOCK) };
        let step = reduction.whole_elements(BLOCK);
        for start in (0..out.len()).step_by(step) {
            let out = out.window(start, step);
            reduction.combine(
                tile.part(0, out.len()),
                inputs,
                |index| input(index).skip(start),
                finish,
            );
            self.copy(out, tile);
        }
    }
}

impl Drop for Sink {
    #[inline]
    fn drop(&mut self) {
        if self.streams {
            cpu::stream_fence();
        }
    }
}
