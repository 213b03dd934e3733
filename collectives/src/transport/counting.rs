//! A transport that counts, and what it shows about the algorithms at a thousand nodes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use alpaka::Result;
use alpaka::ops::Sum;

use super::threads::Threads;
use super::{Channel, Request, Transport};
use crate::bytes::Bytes;
use crate::{Communicator, Nodes, Options};

#[derive(Default)]
struct Counts {
    /// A rank posts at most one send and one receive before it waits, so these bound its rounds.
    sends: AtomicUsize,
    receives: AtomicUsize,
    bytes: AtomicUsize,
    thread: OnceLock<Thread>,
}

/// It also parks a rank whose transfer is not ready, so that a thousand of them fit on two cores.
struct Counting(Threads, Arc<Vec<Counts>>);

impl Counting {
    fn wake(&self, rank: usize) {
        self.1[rank]
            .thread
            .get()
            .into_iter()
            .for_each(Thread::unpark);
    }
}

/// Passes methods on to the transport within.
macro_rules! delegate {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self, $($argument: $type),*) $(-> $result)? {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Transport for Counting {
    fn send(&self, to: usize, channel: Channel, data: Bytes) -> Result<Request> {
        self.1[self.rank()].sends.fetch_add(1, Relaxed);
        self.1[self.rank()].bytes.fetch_add(data.len(), Relaxed);
        self.0.send(to, channel, data).inspect(|_| self.wake(to))
    }

    fn receive(&self, from: usize, channel: Channel, space: Bytes) -> Result<Request> {
        self.1[self.rank()].receives.fetch_add(1, Relaxed);
        self.0
            .receive(from, channel, space)
            .inspect(|_| self.wake(from))
    }

    fn test(&self, request: &mut Request) -> Result<Option<usize>> {
        self.1[self.rank()].thread.get_or_init(thread::current);
        if let Some(len) = self.0.test(request)? {
            return Ok(Some(len));
        }
        thread::park_timeout(Duration::from_secs(1));
        self.0.test(request)
    }

    delegate! {
        fn name() -> &'static str;
        fn rank() -> usize;
        fn size() -> usize;
        fn machine() -> Result<usize>;
        fn in_process() -> bool;
        fn allows_background_use() -> bool;
        fn cancel(request: &mut Request) -> bool;
        fn make_progress();
        fn announce_failure();
        fn has_left(rank: usize) -> bool;
        fn subgroup(members: &[usize]) -> Result<Option<Box<dyn Transport>>>;
        fn abort(code: i32) -> !;
    }
}

#[test]
fn rounds_grow_as_the_logarithm_and_a_node_sends_at_most_three_times_the_message() {
    const LONG: usize = 32 << 10;
    for (ranks, per_node) in [(3, 1), (7, 1), (48, 4), (129, 1), (1024, 1)] {
        let counts = Arc::new((0..ranks).map(|_| Counts::default()).collect::<Vec<_>>());
        let transports = Threads::group(ranks)
            .map(|end| Box::new(Counting(end, counts.clone())) as Box<dyn Transport>);
        let options = Options {
            nodes: Nodes::Block(per_node.try_into().unwrap()),
            ..Options::default()
        };
        let costs = Communicator::run_on_threads(transports, &options, &|world| {
            let Counts {
                sends,
                receives,
                bytes,
                ..
            } = &counts[world.rank()];
            let take = || {
                [
                    sends.swap(0, Relaxed).max(receives.swap(0, Relaxed)),
                    bytes.swap(0, Relaxed),
                ]
            };
            take();
            assert_eq!(world.allreduce_scalar(1, Sum)?, ranks);
            let ([short_rounds, _], mut long) = (take(), vec![1u64; LONG / 8]);
            world.allreduce_in_place(&mut long, Sum)?;
            assert!(long == [ranks as u64; LONG / 8]);
            let [long_rounds, long_bytes] = take();
            Ok([short_rounds, long_rounds, long_bytes])
        });
        let levels = (ranks / per_node).next_power_of_two().ilog2() as usize;
        for node in costs.unwrap().chunks(per_node) {
            let [short_rounds, long_rounds, long_bytes] =
                [0, 1, 2].map(|at| node.iter().map(|cost| cost[at]).sum::<usize>());
            assert!(
                (1..=levels).contains(&short_rounds),
                "{short_rounds} rounds among {ranks} ranks"
            );
            assert!(
                long_rounds <= 3 * levels,
                "{long_rounds} rounds among {ranks} ranks"
            );
            // Headers are the only bytes beyond the message's own.
            assert!(
                (LONG..=3 * LONG + 32 * levels).contains(&long_bytes),
                "{long_bytes} bytes among {ranks} ranks"
            );
        }
    }
}
