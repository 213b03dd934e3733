//! Us beside hand-written CUDA and CUB on an NVIDIA GPU, and beside hand-written SYCL on OneApi.

mod algorithms;
mod headline;
mod jobs;
mod peers;
mod simulations;

use alpaka::Device;
use alpaka_bench::{Result, Suite};

use jobs::Jobs;
use peers::Peers;

/// A group of cells, its target in words, and how to run it.
type Job = (
    &'static str,
    &'static str,
    fn(&mut Jobs, &str) -> Result<()>,
);

const CUDA: &[Job] = &[
    ("cuda triad", "0.97x hand-written CUDA", jobs::cuda_triad),
    (
        "cuda sum",
        "1.50x CUB up to 1 Mi elements, and 0.97x above",
        jobs::sum,
    ),
    ("cuda launch", "within 1 µs of cuLaunchKernel", jobs::launch),
    ("cuda scan", "0.90x CUB", algorithms::scan),
    ("cuda histogram", "0.90x CUB", algorithms::histogram),
    ("cuda sort", "0.90x CUB", algorithms::sort),
    (
        "cuda heat2d",
        "0.90x hand-written CUDA",
        simulations::heat2d,
    ),
    ("cuda nbody", "0.90x hand-written CUDA", simulations::nbody),
    (
        "cuda softmax",
        "0.90x hand-written CUDA",
        simulations::softmax,
    ),
];

const ONEAPI: &[Job] = &[
    ("oneapi triad", "0.90x hand-written SYCL", jobs::sycl_triad),
    ("oneapi dot", "0.90x hand-written SYCL", jobs::dot),
];

fn main() -> Result<()> {
    let mut suite = Suite::new("gpu")?;
    let cuda: fn(&_) -> _ = Peers::cuda;
    for (api, build, list) in [("cuda", cuda, CUDA), ("oneapi", Peers::sycl, ONEAPI)] {
        let wanted: Vec<&Job> = list.iter().filter(|job| suite.wants(job.0)).collect();
        if wanted.is_empty() {
            continue;
        }
        let open = || {
            let queue = Device::request(api)?.queue()?;
            Ok((build(&queue)?, queue))
        };
        let found = suite.optional(&format!("the {api} device and its peers"), open());
        for (group, target, run) in wanted {
            match &found {
                Some((peers, queue)) => run(
                    &mut Jobs {
                        suite: &mut suite,
                        queue,
                        peers,
                    },
                    group,
                )?,
                None => suite.verdict(group, target, None),
            }
        }
    }
    suite.finish()
}
