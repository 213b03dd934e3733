//! The command line.

use alpaka::{Error, Result, settings};

pub const USAGE: &str = "\
Times collectives and checks their results. Start it under mpirun, or alone for in-process ranks.

Usage: alpaka-perf [OPTIONS] [COLLECTIVES]

COLLECTIVES and the lists below are separated by commas. The default is allreduce; the others are
reduce, reduce_scatter, inclusive_scan, exclusive_scan, broadcast, allgather, gather, scatter,
alltoall and barrier.

  -b, --min-bytes SIZE   the first size, such as 8, 4K or 64M [8]
  -e, --max-bytes SIZE   the last size [64M]
  -f, --factor N         from one size to the next [4]
      --sizes LIST       these sizes instead
  -d, --type LIST        u8 to u64, i8 to i64, f16, bf16, f32, f64, c32, c64, bool, f32_loc, f64_loc [f32]
  -o, --operator NAME    sum, product, min, max, mean, and, or, xor, bitand, bitor, bitxor, minloc,
                         maxloc [sum, or the first that fits the type]
      --device NAME      where the buffers are, as in ALPAKA_DEVICE [host]
      --mode LIST        plain, misaligned, allocated (by the communicator), read (the result is read
                         within the time), and for allreduce in_place and non_blocking [plain]
  -r, --root RANK        [0]
  -n, --iterations N     timed at each size [from 5 to 300, by size]
      --json             print JSON, an object a line
      --seconds          print each case and its time in seconds, and nothing else
  -h, --help

A size is that of the longer buffer. The time is the median of the slowest rank's. Bus bandwidth is
the algorithm's bandwidth scaled to what the busiest link must carry, as in nccl-tests.
";

/// Declares an enum whose values have names on the command line.
macro_rules! named {
    ($type:ident: $($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $type { $($variant),* }

        impl $type {
            const ALL: &[(&str, Self)] = &[$(($name, Self::$variant)),*];

            pub fn name(self) -> &'static str {
                Self::ALL[self as usize].0
            }
        }
    };
}

named!(Collective: Allreduce "allreduce" Reduce "reduce" ReduceScatter "reduce_scatter"
    InclusiveScan "inclusive_scan" ExclusiveScan "exclusive_scan" Broadcast "broadcast"
    Allgather "allgather" Gather "gather" Scatter "scatter" Alltoall "alltoall" Barrier "barrier");
named!(Mode: Plain "plain" Misaligned "misaligned" Allocated "allocated" Read "read"
    InPlace "in_place" NonBlocking "non_blocking");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Seconds,
}

pub struct Arguments {
    pub collectives: Vec<Collective>,
    pub sizes: Vec<usize>,
    pub types: Vec<String>,
    pub operator: Option<String>,
    pub device: Option<String>,
    pub modes: Vec<Mode>,
    pub root: usize,
    pub iterations: Option<usize>,
    pub format: Format,
}

/// The value that `text` names, or an error that lists the names.
pub fn choose<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    settings::parse_value(
        what,
        text,
        &format!("one of {}", names.join(", ")),
        |text| {
            choices
                .iter()
                .find(|(name, _)| *name == text)
                .map(|(_, value)| *value)
        },
    )
}

fn number(what: &str, text: &str, least: usize) -> Result<usize> {
    settings::parse_value(
        what,
        text,
        &format!("a number from {least}, which may end in K, M or G"),
        |text| {
            let unit = ['k', 'm', 'g']
                .iter()
                .position(|&unit| text.ends_with(unit));
            let digits = &text[..text.len() - usize::from(unit.is_some())];
            let value = digits
                .parse::<usize>()
                .ok()?
                .checked_mul(1 << unit.map_or(0, |unit| 10 * (unit + 1)))?;
            (value >= least).then_some(value)
        },
    )
}

fn list<T>(text: &str, item: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    text.split(',').map(item).collect()
}

impl Arguments {
    /// `None` if help was asked for.
    pub fn parse() -> Result<Option<Self>> {
        let mut words = pico_args::Arguments::from_env();
        if words.contains(["-h", "--help"]) {
            return Ok(None);
        }
        let format = match (words.contains("--json"), words.contains("--seconds")) {
            (true, _) => Format::Json,
            (_, true) => Format::Seconds,
            _ => Format::Table,
        };
        let mut value = |keys: pico_args::Keys| {
            words
                .opt_value_from_str::<_, String>(keys)
                .map_err(Error::invalid_input)
        };
        let mut count = |keys: [&'static str; 2], least| {
            value(keys.into())?
                .map(|text| number(keys[1], &text, least))
                .transpose()
        };
        let first = count(["-b", "--min-bytes"], 1)?.unwrap_or(8);
        let last = count(["-e", "--max-bytes"], first)?.unwrap_or(first.max(64 << 20));
        let factor = count(["-f", "--factor"], 2)?.unwrap_or(4);
        let (root, iterations) = (
            count(["-r", "--root"], 0)?.unwrap_or(0),
            count(["-n", "--iterations"], 1)?,
        );
        let sizes = match value("--sizes".into())? {
            Some(sizes) => list(&sizes, |size| number("a size", size, 0))?,
            None => std::iter::successors(Some(first), |size| size.checked_mul(factor))
                .take_while(|size| *size <= last)
                .collect(),
        };
        let types = list(
            value(["-d", "--type"].into())?.as_deref().unwrap_or("f32"),
            |name| Ok(name.trim().to_lowercase()),
        )?;
        let modes = list(
            value("--mode".into())?.as_deref().unwrap_or("plain"),
            |name| choose("--mode", name, Mode::ALL),
        )?;
        let (operator, device) = (
            value(["-o", "--operator"].into())?,
            value("--device".into())?,
        );
        let rest: Vec<String> = words
            .finish()
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        if let Some(option) = rest.iter().find(|word| word.starts_with('-')) {
            return Err(Error::invalid_input(format!(
                "there is no option {option}: see --help"
            )));
        }
        let names = if rest.is_empty() {
            "allreduce".to_owned()
        } else {
            rest.join(",")
        };
        let collectives = list(&names, |name| {
            choose("the collective", name, Collective::ALL)
        })?;
        Ok(Some(Self {
            collectives,
            sizes,
            types,
            operator,
            device,
            modes,
            root,
            iterations,
            format,
        }))
    }
}
