//! Launching on a device that compiles kernels.

use std::sync::OnceLock;

use super::{Accesses, failure, word};
use crate::driver::{self, Grid};
use crate::ir::plan::{ArenaKind, Lowered, MOST_THREADS, Word};
use crate::ir::syntax::Function;
use crate::ir::{Primitive, Target, Type};
use crate::queue::fault;
use crate::{Device, Error, ErrorKind, IndexMapping, Queue, Result, Scratch};

/// Builds a kernel's face and the layout of its parameters. Its address names the kernel.
pub(super) type Source = fn() -> (Function, Type);

/// The most parameters and arenas of a kernel, so that a launch allocates nothing.
const MOST_WORDS: usize = 256;
const MOST_ARENAS: usize = 32;
/// Arenas start at multiples of this many bytes.
const ARENA_ALIGN: usize = 16;
/// The blocks per compute unit where the host cannot tell how many a loop can use.
const BLOCKS_PER_UNIT: u64 = 8;
/// Lowering recurses as deep as a kernel's calls and expressions nest together.
const LOWERING_STACK: usize = 256 << 20;

/// A kernel for one device, and for the launches that fit its assumptions.
struct Variant {
    lowered: Lowered,
    /// Compiled by the first launch that fits the assumptions.
    function: OnceLock<&'static driver::Function>,
    id: OnceLock<u64>,
    /// For each assumption, the variant that shares those before it and not that one.
    others: Vec<OnceLock<Variant>>,
}

fn lower(name: &str, source: Source, target: Target, answers: Option<&[bool]>) -> Result<Lowered> {
    let refuse = |why: &dyn std::fmt::Display| {
        Error::new(
            ErrorKind::Compile,
            format!("kernel `{name}` cannot run on a GPU: {why}"),
        )
    };
    let lowered = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(LOWERING_STACK);
        let thread = thread.spawn_scoped(scope, || {
            let (function, params) = source();
            crate::ir::lower(name, function, &params, target, answers)
        });
        let outcome = thread.map_err(|error| refuse(&error))?.join();
        outcome
            .map_err(|_| refuse(&"lowering it panicked"))?
            .map_err(|error| refuse(&error))
    })?;
    if lowered.words.len() > MOST_WORDS || lowered.arenas.len() > MOST_ARENAS {
        let limits = format!(
            "it takes over {MOST_WORDS} numbers or {MOST_ARENAS} launch-sized arrays; pass large tables as views"
        );
        return Err(refuse(&limits));
    }
    Ok(lowered)
}

/// Lowers a kernel for a typical GPU, once, so that a machine without one finds what it would refuse.
pub(super) fn check(name: &str, source: Source) -> Result<()> {
    let target = Target {
        vector_bytes: 16,
        contiguous: false,
        warp_size: 32,
        max_threads: 1024,
    };
    let lower = || lower(name, source, target, None).map(drop);
    Device::host().cached(source as usize, lower).copied()
}

impl Variant {
    fn new(device: Device, name: &str, source: Source, answers: &[bool]) -> Result<Self> {
        let traits = device.traits();
        let target = Target {
            vector_bytes: traits.simd_bytes,
            contiguous: traits.index_mapping == IndexMapping::Contiguous,
            warp_size: device.warp_size(),
            max_threads: traits.max_threads_per_block,
        };
        let lowered = lower(name, source, target, Some(answers))?;
        Ok(Self {
            others: lowered
                .assumptions
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            lowered,
            function: OnceLock::new(),
            id: OnceLock::new(),
        })
    }

    /// The variant whose assumptions hold for a launch's arguments.
    fn fitting(
        device: Device,
        name: &str,
        source: Source,
        argument: impl Fn(usize, Primitive) -> u64,
    ) -> Result<&'static Self> {
        let mut variant =
            device.cached(source as usize, || Self::new(device, name, source, &[]))?;
        let mut at = 0;
        while let Some((condition, assumed)) = variant.lowered.assumptions.get(at) {
            if (condition.evaluate(&argument) != 0) != *assumed {
                let earlier = variant.lowered.assumptions[..at]
                    .iter()
                    .map(|(_, answer)| *answer);
                variant = once(&variant.others[at], || {
                    Self::new(
                        device,
                        name,
                        source,
                        &Vec::from_iter(earlier.chain([!assumed])),
                    )
                })?;
            }
            at += 1;
        }
        Ok(variant)
    }

    fn function(&self, device: Device) -> Result<&'static driver::Function> {
        let compile = || {
            require_shared(device, &self.lowered, 0)?;
            device
                .driver()
                .expect("not Cpu")
                .compile(&self.lowered.source)
        };
        once(&self.function, compile).copied()
    }
}

/// The value in `cell`, which `make` provides unless it fails.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// Fails unless the device has the kernel's fixed shared memory, and `dynamic` bytes more.
fn require_shared(device: Device, lowered: &Lowered, dynamic: usize) -> Result<()> {
    let fixed = lowered.source.shared.iter().map(|array| padded(array.len));
    let needed = fixed.fold(dynamic, usize::saturating_add);
    let limit = device.info().map_or(0, |info| info.shared_bytes_per_block);
    if needed <= limit {
        return Ok(());
    }
    let name = &lowered.source.name;
    let message = format!(
        "kernel `{name}` needs {needed} bytes of shared memory per block, but {device} has {limit}; use smaller tiles"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn padded(bytes: usize) -> usize {
    bytes
        .checked_next_multiple_of(ARENA_ALIGN)
        .unwrap_or(usize::MAX)
}

/// Keeps the scratch memory that kernels leave zeroed apart from all other.
struct Zeroed;

/// Queues a kernel on a device queue.
///
/// # Safety
///
/// `params` points to the parameters that `source` describes, whose memory `accesses` lists.
pub(super) unsafe fn launch(
    queue: &Queue,
    name: &'static str,
    source: Source,
    params: *const u8,
    accesses: Accesses<'_>,
) -> Result<()> {
    let device = queue.device();
    // SAFETY: the offsets come from the parameters' layout.
    let argument = |offset, leaf| unsafe { word(params, offset, leaf) };
    let variant = Variant::fitting(device, name, source, argument)?;
    let (lowered, function) = (&variant.lowered, variant.function(device)?);

    let (mut starts, mut sizes) = ([0; MOST_ARENAS], [0usize; 3]);
    for (start, arena) in starts.iter_mut().zip(&lowered.arenas) {
        let bytes = (arena.len.evaluate(argument) as usize).saturating_mul(arena.element_size);
        let size = &mut sizes[arena.kind as usize];
        (*start, *size) = (*size, size.saturating_add(padded(bytes.max(1))));
    }
    let [shared, scratch, zeroed] = sizes;
    if shared > 0 {
        require_shared(device, lowered, shared)?;
    }
    // In 16-byte elements, for their alignment.
    let mut loans: [Option<Scratch<'_, [u64; 2]>>; 2] = [
        (scratch > 0)
            .then(|| queue.scratch(scratch / ARENA_ALIGN))
            .transpose()?,
        (zeroed > 0)
            .then(|| queue.scratch_for::<Zeroed, _>(zeroed / ARENA_ALIGN))
            .transpose()?,
    ];
    let mut accesses = accesses;
    let [scratch, zeroed] = loans.each_mut().map(|loan| {
        loan.as_mut().map_or(0, |loan| {
            let span = loan.span_mut();
            accesses.push(span.access());
            span.as_ptr().expose_provenance()
        })
    });

    let threads = lowered.source.max_threads;
    let fill = device.compute_units() as u64 * BLOCKS_PER_UNIT;
    let wanted = lowered.blocks.iter().map(|blocks| {
        blocks
            .as_ref()
            .map_or(fill, |blocks| blocks.evaluate(argument))
    });
    // Blocks of one thread are a CPU's, where each costs a task and loops over its share anyway.
    let most = if threads == 1 {
        device.compute_units() as u64
    } else {
        (MOST_THREADS / threads).into()
    };
    let blocks = wanted.max().unwrap_or(1).clamp(1, most.max(1)) as u32;
    let grid = Grid {
        blocks,
        threads,
        shared_bytes: shared as u32,
    };

    queue.ordered(accesses.as_slice()?, |raw| {
        let ([claim, payload], mut words) = (raw.fault_record(), [0; MOST_WORDS]);
        for (slot, word) in words.iter_mut().zip(&lowered.words) {
            *slot = match *word {
                Word::Argument(offset, leaf) => argument(offset, leaf),
                Word::Arena(arena) => {
                    let base = match lowered.arenas[arena].kind {
                        ArenaKind::Shared => 0,
                        ArenaKind::Scratch => scratch,
                        ArenaKind::Zeroed => zeroed,
                    };
                    (base + starts[arena]) as u64
                }
                Word::Computed(at) => lowered.computed[at].evaluate(argument),
                Word::Zero => 0,
                Word::FaultClaim => claim,
                Word::FaultPayload => payload,
                Word::KernelId => *variant.id.get_or_init(|| register(name, lowered)),
            };
        }
        // SAFETY: the words follow the source's parameters, and all that they reach is in the accesses.
        unsafe { raw.launch(function, grid, &words[..lowered.words.len()]) }
    })
}

/// Lets a queue put the kernel's failures into words.
fn register(name: &'static str, lowered: &'static Lowered) -> u64 {
    fault::register(move |site, values| match lowered.sites.get(site as usize) {
        Some(site) => failure::describe(name, site.file, site.line, &site.message(values)),
        None => format!("kernel `{name}` wrote outside its buffers"),
    })
}
