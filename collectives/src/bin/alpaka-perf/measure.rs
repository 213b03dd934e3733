//! Timing and checking one collective at one size.

use std::hint::black_box;
use std::time::Instant;

use alpaka::{Error, Result};
use alpaka_collectives::SharedBuffer;
use alpaka_collectives::prelude::*;

use crate::arguments::{Collective, Mode};

/// Inputs repeat after this many elements.
const PERIOD: usize = 7;

/// Calls this short are timed in batches, since reading the clock takes as long as they do.
const BATCHED: usize = 1024;
const BATCH: usize = 16;

/// One line of the output.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub world: &'a Communicator,
    /// `None` for ordinary host memory.
    pub queue: Option<&'a Queue>,
    pub collective: Collective,
    pub mode: Mode,
    pub bytes: usize,
    pub root: usize,
    pub iterations: Option<usize>,
}

pub struct Measurement {
    pub count: usize,
    pub bytes: usize,
    pub seconds: f64,
    /// The elements that were wrong, on all ranks together.
    pub wrong: usize,
}

/// The case's reduction, in place if there is nothing to send.
type Reduce<T> = fn(&Case, Option<Span<T>>, SpanMut<T>) -> Result<()>;

/// An element type with an operator.
#[derive(Clone, Copy)]
pub struct Subject<T> {
    /// The element for 1 or 2, on some rank. No order of combining those rounds.
    pub value: fn(u8, usize) -> T,
    pub fold: fn(&[T]) -> T,
    pub reduce: Reduce<T>,
    pub start_and_wait: fn(&Communicator, Vec<T>) -> Result<Vec<T>>,
}

enum Memory<T> {
    /// With the number of elements to skip.
    Host(Vec<T>, usize),
    Allocated(SharedBuffer<T>),
    Device(Buffer<T>),
}

impl<T: Element> Memory<T> {
    fn new(case: &Case, len: usize, value: T) -> Result<Self> {
        let skip = usize::from(case.mode == Mode::Misaligned);
        Ok(match case.queue {
            _ if case.mode == Mode::Allocated => Self::Allocated(case.world.allocate(len)?),
            Some(queue) => Self::Device(queue.zeros(len)?),
            None => {
                let mut values = Vec::new();
                let refused = |_| {
                    Error::new(
                        alpaka::ErrorKind::OutOfMemory,
                        format!("cannot allocate {} bytes", case.bytes),
                    )
                };
                values
                    .try_reserve_exact(len.saturating_add(skip))
                    .map_err(refused)?;
                values.resize(len + skip, value);
                Self::Host(values, skip)
            }
        })
    }

    #[inline]
    fn span(&mut self) -> SpanMut<'_, T> {
        match self {
            Self::Host(values, skip) => (&mut values[*skip..]).into(),
            Self::Allocated(buffer) => buffer.into(),
            Self::Device(buffer) => buffer.into(),
        }
    }

    fn repeat(&mut self, pattern: &[T], queue: Option<&Queue>) -> Result<()> {
        if let (Self::Device(buffer), Some(queue)) = (&mut *self, queue) {
            queue.copy(
                &pattern.repeat(buffer.len().div_ceil(pattern.len()))[..buffer.len()],
                buffer,
            )?;
            return queue.wait();
        }
        for part in self.span().into_slice()?.chunks_mut(pattern.len()) {
            part.copy_from_slice(&pattern[..part.len()]);
        }
        Ok(())
    }

    fn inspect<R>(&mut self, look: impl FnOnce(&[T]) -> R) -> Result<R> {
        match self {
            Self::Device(buffer) => Ok(look(&buffer.to_vec()?)),
            _ => Ok(look(self.span().into_slice()?)),
        }
    }
}

impl Case<'_> {
    /// How many blocks this rank sends and receives.
    fn blocks(&self) -> [usize; 2] {
        let (size, is_root) = (
            self.world.size(),
            usize::from(self.world.rank() == self.root),
        );
        match self.collective {
            Collective::Barrier => [0, 0],
            Collective::Reduce => [1, is_root],
            Collective::ReduceScatter => [size, 1],
            Collective::Allgather => [1, size],
            Collective::Gather => [1, size * is_root],
            Collective::Scatter => [size * is_root, 1],
            Collective::Alltoall => [size, size],
            _ => [1, 1],
        }
    }

    /// How many blocks the longest buffer on any rank has.
    pub fn most_blocks(&self) -> usize {
        let rooted = matches!(self.collective, Collective::Gather | Collective::Scatter);
        if rooted {
            self.world.size()
        } else {
            self.blocks().into_iter().fold(0, usize::max)
        }
    }
}

impl<T: Element + PartialEq> Subject<T> {
    fn input(&self, rank: usize, index: usize, iteration: usize) -> T {
        (self.value)(
            1 + u8::from((index + iteration + 3 * rank) % PERIOD < 3),
            rank,
        )
    }

    /// What the element at `index` of a received `block` of `len` elements must be.
    fn expected(&self, case: &Case, len: usize, [block, index]: [usize; 2], iteration: usize) -> T {
        let (me, size) = (case.world.rank(), case.world.size());
        let input = |rank, index| self.input(rank, index, iteration);
        let fold = |ranks, index| {
            (self.fold)(
                &(0..ranks)
                    .map(|rank| input(rank, index))
                    .collect::<Vec<T>>(),
            )
        };
        match case.collective {
            Collective::ReduceScatter => fold(size, me * len + index),
            Collective::InclusiveScan => fold(me + 1, index),
            Collective::ExclusiveScan => fold(me, index),
            Collective::Broadcast => input(case.root, index),
            Collective::Allgather | Collective::Gather => input(block, index),
            Collective::Scatter => input(case.root, me * len + index),
            Collective::Alltoall => input(block, me * len + index),
            _ => fold(size, index),
        }
    }

    /// Counts the wrong elements: of all, or of those at the ends of each block.
    fn wrong(&self, case: &Case, len: usize, received: &[T], iteration: usize, all: bool) -> usize {
        let blocks = received.chunks(len.max(1)).enumerate();
        let wrong_in = |(block, values): (usize, &[T])| {
            let wanted: [T; PERIOD] =
                std::array::from_fn(|index| self.expected(case, len, [block, index], iteration));
            // The mean of nothing is NaN, which is not equal to itself.
            #[allow(clippy::eq_op)]
            let differs =
                |index: &usize| values[*index] != wanted[index % PERIOD] && wanted[0] == wanted[0];
            (0..len)
                .step_by(if all { 1 } else { (len - 1).max(1) })
                .filter(differs)
                .count()
        };
        blocks.map(wrong_in).sum()
    }

    #[inline]
    fn call(&self, case: &Case, send: &mut Memory<T>, receive: &mut Memory<T>) -> Result<()> {
        let Case { world, root, .. } = *case;
        match (case.collective, case.mode, receive) {
            (Collective::Barrier, ..) => world.barrier(),
            (Collective::Broadcast, _, receive) => world.broadcast(receive.span(), root),
            (Collective::Allgather, _, receive) => world.allgather(send.span(), receive.span()),
            (Collective::Gather, _, receive) => world.gather(send.span(), receive.span(), root),
            (Collective::Scatter, _, receive) => world.scatter(send.span(), receive.span(), root),
            (Collective::Alltoall, _, receive) => world.alltoall(send.span(), receive.span()),
            (_, Mode::NonBlocking, Memory::Host(values, _)) => {
                *values = (self.start_and_wait)(world, std::mem::take(values))?;
                Ok(())
            }
            (_, Mode::InPlace, receive) => (self.reduce)(case, None, receive.span()),
            (.., receive) => (self.reduce)(case, Some(send.span().into()), receive.span()),
        }
    }

    pub fn measure(&self, case: &Case) -> Result<Measurement> {
        let (world, me, blocks) = (case.world, case.world.rank(), case.most_blocks());
        let len = (case.bytes / size_of::<T>())
            .checked_div(blocks)
            .map_or(0, |len| len.max(1));
        let bytes = len * blocks * size_of::<T>();
        let [send, receive] = case
            .blocks()
            .map(|blocks| Memory::new(case, blocks * len, self.input(me, 0, 0)));
        let (mut send, mut receive) = (send?, receive?);
        let in_place = matches!(case.mode, Mode::InPlace | Mode::NonBlocking);
        let broadcasts = case.collective == Collective::Broadcast;
        let batch = if bytes <= BATCHED && !in_place {
            BATCH
        } else {
            1
        };
        let iterations = case
            .iterations
            .unwrap_or(((64 << 20) / bytes.max(1)).clamp(5, 300));
        let warm_up = iterations.div_ceil(8);
        let pattern: Vec<T> = (0..PERIOD * 257)
            .map(|index| self.input(me, index, 0))
            .collect();

        let (mut times, mut wrong) = (Vec::new(), 0);
        for iteration in 0..warm_up + iterations {
            // Fresh input, as a program would have: new values, in this core's cache.
            let pattern = &pattern[iteration % PERIOD..][..PERIOD * 256];
            match (in_place || broadcasts, broadcasts && me != case.root) {
                (_, true) => {}
                (true, _) => receive.repeat(pattern, case.queue)?,
                _ => send.repeat(pattern, case.queue)?,
            }
            world.barrier()?;
            let start = Instant::now();
            for _ in 0..batch {
                self.call(case, &mut send, &mut receive)?;
            }
            if let Memory::Device(buffer) = &receive {
                // The result may still be on its way to the device.
                case.queue.map_or(Ok(()), |queue| {
                    queue
                        .ordered(&[buffer.span().access()], |_| Ok(()))
                        .and(queue.wait())
                })?;
            }
            if case.mode == Mode::Read {
                receive.inspect(read_every_line)?;
            }
            times.push(start.elapsed().as_secs_f64() / batch as f64);
            let last = iteration + 1 == warm_up + iterations;
            wrong +=
                receive.inspect(|received| self.wrong(case, len, received, iteration, last))?;
        }
        let times = &mut times[warm_up..];
        world.allreduce_in_place(&mut *times, Max)?;
        times.sort_by(f64::total_cmp);
        Ok(Measurement {
            count: len * blocks,
            bytes,
            seconds: times[iterations / 2],
            wrong: world.allreduce_scalar(wrong, Sum)?,
        })
    }
}

fn read_every_line<T: Copy>(values: &[T]) {
    for value in values.iter().step_by((64 / size_of::<T>()).max(1)) {
        black_box(*value);
    }
}
