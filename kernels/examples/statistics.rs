//! Summarises millions of generated temperatures on a device, and checks each figure with plain Rust.
//!
//! `cargo xtask run statistics [-- READINGS_PER_STATION]`

use std::error::Error;

use alpaka_kernels::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const STATIONS: usize = 64;
/// The histogram has bins of four degrees from here up.
const COLDEST: f32 = -32.0;
const BINS: usize = 24;

/// A row per station. Each is an eighth of a degree warmer than the one before.
#[kernel]
fn measure(acc: &Acc, readings: ViewMut<f32, 2>) {
    acc.for_each(readings, |[station, time], reading| {
        let mut random = Philox::new(station as u64, time as u64);
        *reading = 10.0 + station as f32 / 8.0 + 6.0 * random.normal::<f32>();
    });
}

/// The readings on the device, and a copy to check against.
struct Survey<'a> {
    queue: &'a Queue,
    readings: Span<'a, f32>,
    copy: Vec<f32>,
}

fn check(what: &str, holds: bool) -> Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| format!("{what} is wrong").into())
}

fn mean_of(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn is_mean(found: f32, values: &[f32]) -> bool {
    let mean = mean_of(values.iter().map(|value| f64::from(*value)));
    (f64::from(found) - mean).abs() < 1e-3
}

impl Survey<'_> {
    /// Several reductions in one pass, and one along an axis. Returns the mean and the standard deviation.
    fn summarise(&self) -> Result<(f32, f32)> {
        let Self {
            queue,
            readings,
            copy,
        } = self;
        let (min, max, _) = min_max_sum(queue, readings)?;
        let moments = mean_variance(queue, readings)?;
        let hottest = arg_max(queue, readings)?.ok_or("there are no readings")?;
        let (mean, deviation, each) =
            (moments.mean, moments.variance.sqrt(), copy.len() / STATIONS);
        let mut means = queue.zeros(STATIONS)?;
        reduce_axis(
            queue,
            readings.reshape([STATIONS, each])?,
            1,
            Mean,
            &mut means,
        )?;
        let means = queue.download(&means)?;
        println!("mean {mean:.3}, standard deviation {deviation:.3}, from {min:.2} to {max:.2}");
        println!(
            "the hottest reading is from station {}",
            hottest.index / each
        );
        println!(
            "the stations' means run from {:.2} to {:.2}",
            means[0],
            means[STATIONS - 1]
        );

        let variance = mean_of(copy.iter().map(|x| f64::from(x - mean).powi(2)));
        check("the mean", is_mean(mean, copy))?;
        check(
            "the variance",
            (f64::from(moments.variance) / variance - 1.0).abs() < 1e-4,
        )?;
        check(
            "the range",
            copy.contains(&min) && copy.iter().all(|x| (min..=max).contains(x)),
        )?;
        check("the hottest reading", copy[hottest.index] == max)?;
        let mut stations = means.iter().zip(copy.chunks(each));
        check(
            "a station's mean",
            stations.all(|(mean, row)| is_mean(*mean, row)),
        )?;
        Ok((mean, deviation))
    }

    /// Compaction, with its count left on the device until it is printed, and partition.
    fn select(&self, mean: f32, deviation: f32) -> Result<()> {
        let Self {
            queue,
            readings,
            copy,
        } = self;
        let (mut picked, mut count) = (queue.zeros(copy.len())?, DeviceScalar::zero(queue)?);
        let is_outlier = closure!(|x: f32| (x - mean).abs() > 3.0 * deviation);
        compact_into(queue, readings, &mut picked, &mut count, is_outlier)?;
        let outliers = queue.download(picked.slice(..count.get(queue)?)?)?;
        let frosts = partition(queue, readings, &mut picked, closure!(|x: f32| x < 0.0))?;
        println!(
            "{} readings are three deviations out, and {frosts} below zero",
            outliers.len()
        );

        check(
            "the outliers",
            copy.iter().filter(|x| is_outlier.call(**x)).eq(&outliers),
        )?;
        let (cold, warm): (Vec<f32>, Vec<f32>) = copy.iter().partition(|x| **x < 0.0);
        check(
            "the partition",
            frosts == cold.len() && queue.download(&picked)? == [cold, warm].concat(),
        )
    }

    /// A sort that remembers where each reading came from. Returns the sorted readings.
    fn rank(&self) -> Result<Buffer<f32>> {
        let Self {
            queue,
            readings,
            copy,
        } = self;
        let len = copy.len();
        let (mut sorted, mut origins) = (queue.zeros(len)?, queue.zeros::<usize>(len)?);
        queue.copy(readings, &mut sorted)?;
        iota(queue, &mut origins, 0)?;
        sort_pairs(queue, &mut sorted, &mut origins)?;
        let (places, mut quartiles) = (
            queue.upload(&[len / 4, len / 2, 3 * len / 4])?,
            queue.zeros(3)?,
        );
        gather(queue, &sorted, &places, &mut quartiles)?;
        let quartiles = queue.download(&quartiles)?;
        println!("quartiles {quartiles:.3?}");

        let (keys, origins) = (queue.download(&sorted)?, queue.download(&origins)?);
        let pairs = || keys.iter().zip(&origins);
        check(
            "the order",
            pairs().is_sorted_by(|a, b| a.0.total_cmp(b.0).then(a.1.cmp(b.1)).is_lt()),
        )?;
        check(
            "an origin",
            pairs().all(|(key, origin)| copy[*origin] == *key),
        )?;
        check("the median", quartiles[1] == keys[len / 2])?;
        Ok(sorted)
    }

    /// A histogram, whose scan gives each bin's place among the sorted readings, and so each bin's mean.
    fn distribute(&self, sorted: &Buffer<f32>) -> Result<()> {
        let Self {
            queue,
            readings,
            copy,
        } = self;
        let (mut counts, mut offsets, mut means) = (
            queue.zeros(BINS)?,
            queue.zeros(BINS + 1)?,
            queue.zeros(BINS)?,
        );
        histogram(
            queue,
            readings,
            COLDEST..COLDEST + 4.0 * BINS as f32,
            &mut counts,
        )?;
        inclusive_scan(queue, &counts, offsets.slice_mut(1..)?, Sum)?;
        reduce_segments(queue, sorted, &offsets, Mean, &mut means)?;

        let mut bins = vec![Vec::new(); BINS];
        for reading in copy {
            bins[((reading - COLDEST) / 4.0) as usize].push(*reading);
        }
        let (counts, means) = (queue.download(&counts)?, queue.download(&means)?);
        for (at, bin) in bins.iter().enumerate().filter(|(_, bin)| !bin.is_empty()) {
            let bar = "#".repeat(160 * bin.len() / copy.len());
            println!(
                "{:>4} {:>9}, mean {:>7.2} {bar}",
                COLDEST + 4.0 * at as f32,
                counts[at],
                means[at]
            );
            check(
                "a bin",
                counts[at] == bin.len() as u64 && is_mean(means[at], bin),
            )?;
        }
        check(
            "the histogram's total",
            counts.iter().sum::<u64>() == copy.len() as u64,
        )
    }
}

fn run(queue: &Queue, per_station: usize) -> Result<()> {
    println!(
        "{STATIONS} stations with {per_station} readings each, on {}",
        queue.device().name()
    );
    let mut table = Buffer::zeros(queue, [STATIONS, per_station])?;
    queue.launch(measure(&mut table))?;
    let readings = table.span().flatten()?;
    let survey = Survey {
        queue,
        readings,
        copy: queue.download(readings)?,
    };
    let (mean, deviation) = survey.summarise()?;
    survey.select(mean, deviation)?;
    survey.distribute(&survey.rank()?)?;
    println!("Example passes");
    Ok(())
}

fn main() -> Result<()> {
    let per_station = match std::env::args().nth(1) {
        Some(text) => text.parse().map_err(|_| {
            format!("the readings per station must be a whole number, not {text:?}")
        })?,
        None => 250_000,
    };
    run(&Device::from_env()?.queue()?, per_station)
}

#[cfg(test)]
fn passes(queue: &Queue) -> Result<()> {
    run(queue, 150)
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
