//! What the host needs, beside the source, to launch a lowered kernel.

use std::collections::HashMap;

use crate::dialect::KernelSource;
use crate::program::{Kind, Operand, Program, Var};
use crate::{Primitive, fold};

/// The most threads in a launch, which SYCL's devices count in 32 bits.
pub const MOST_THREADS: u32 = i32::MAX as u32;
/// The blocks that a launch can have, however large they are.
pub(crate) const SURE_BLOCKS: usize = MOST_THREADS as usize / 1024;

/// A lowered kernel.
#[derive(Debug)]
pub struct Lowered {
    /// Its C++.
    pub source: KernelSource,
    /// Where each of the source's parameters comes from.
    pub words: Vec<Word>,
    /// The blocks that each of its loops can use, where the host can tell.
    pub blocks: Vec<Option<Formula>>,
    /// The memory that it needs for the length of a launch.
    pub arenas: Vec<Arena>,
    /// The values that the host works out for it.
    pub computed: Vec<Formula>,
    /// The conditions that it takes as settled, in the order that it met them, and what it takes them to be.
    pub assumptions: Vec<(Formula, bool)>,
    /// Its checks.
    pub sites: Vec<Site>,
}

/// The origin of one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// The primitive at this offset in the kernel's arguments.
    Argument(usize, Primitive),
    /// The start of this arena: an address, or for shared memory an offset.
    Arena(usize),
    /// The value of this one of [`Lowered::computed`].
    Computed(usize),
    /// The address of the `u32` that the first thread to fail sets.
    FaultClaim,
    /// The address of the four `u64`s that it then writes: kernel, site and two values.
    FaultPayload,
    /// What it writes as the kernel.
    KernelId,
    /// A zero that the device's compiler cannot see.
    Zero,
}

/// Memory whose size depends on a launch's arguments.
#[derive(Debug)]
pub struct Arena {
    /// Where it lies.
    pub kind: ArenaKind,
    /// The number of elements.
    pub len: Formula,
    /// The size of one, in bytes.
    pub element_size: usize,
}

/// Where an [`Arena`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArenaKind {
    /// In each block's shared memory.
    Shared,
    /// In device memory.
    Scratch,
    /// In device memory that is zero before and after each launch.
    Zeroed,
}

/// A check in a kernel.
#[derive(Clone, Debug)]
pub struct Site {
    /// Its source file.
    pub file: &'static str,
    /// Its line.
    pub line: u32,
    /// The message up to each value that a failure records, and that value's type.
    pub(crate) values: Vec<(String, Primitive)>,
    /// The rest of the message.
    pub(crate) end: String,
}

impl Site {
    /// The message, given the bits that the failure recorded.
    pub fn message(&self, recorded: [u64; 2]) -> String {
        let parts = self.values.iter().zip(recorded);
        let parts = parts.map(|((text, ty), bits)| format!("{text}{}", show(*ty, bits)));
        parts.collect::<String>() + &self.end
    }
}

pub(crate) fn show(ty: Primitive, bits: u64) -> String {
    match ty {
        Primitive::Bool => (bits != 0).to_string(),
        Primitive::F32 => f32::from_bits(bits as u32).to_string(),
        Primitive::F64 => f64::from_bits(bits).to_string(),
        _ => fold::integer(ty, bits).to_string(),
    }
}

/// The most operations in a formula, so that evaluating one allocates nothing.
const MOST_STEPS: usize = 192;

/// Arithmetic on a kernel's arguments that the host repeats.
#[derive(Debug)]
pub struct Formula(Vec<(Primitive, Step)>);

#[derive(Debug)]
enum Step {
    Constant(u64),
    Argument(usize),
    /// On the results of earlier steps.
    Apply(Kind, Vec<usize>),
}

impl Formula {
    /// The formula for `result`, given the offset of each value that is an argument.
    pub(crate) fn new(
        program: &Program,
        arguments: &HashMap<Var, usize>,
        result: Operand,
    ) -> Option<Self> {
        let mut formula = Self(Vec::new());
        formula.add(program, arguments, &mut HashMap::new(), result)?;
        // A trial finds the operations that only a device can do.
        formula.run(|_, _| 1).map(|_| formula)
    }

    fn add(
        &mut self,
        program: &Program,
        arguments: &HashMap<Var, usize>,
        added: &mut HashMap<Operand, usize>,
        operand: Operand,
    ) -> Option<usize> {
        if let Some(step) = added.get(&operand) {
            return Some(*step);
        }
        let step = match operand {
            Operand::Const(_, bits) => Step::Constant(bits),
            Operand::Var(_, var) if arguments.contains_key(&var) => Step::Argument(arguments[&var]),
            Operand::Var(_, var) => {
                let op = program.vars[var].op.as_ref()?;
                let args = op
                    .args
                    .iter()
                    .map(|arg| self.add(program, arguments, added, *arg));
                Step::Apply(op.kind.clone(), args.collect::<Option<_>>()?)
            }
        };
        added.insert(operand, self.0.len());
        self.0.push((operand.ty(), step));
        (self.0.len() <= MOST_STEPS).then(|| self.0.len() - 1)
    }

    /// The value, given a way to read the primitive at an offset in the arguments.
    pub fn evaluate(&self, argument: impl Fn(usize, Primitive) -> u64) -> u64 {
        self.run(argument).unwrap_or_default()
    }

    /// Whether its value is the same in every launch.
    pub(crate) fn is_constant(&self) -> bool {
        !(self.0.iter()).any(|(_, step)| matches!(step, Step::Argument(_)))
    }

    fn run(&self, argument: impl Fn(usize, Primitive) -> u64) -> Option<u64> {
        let mut results = [0; MOST_STEPS];
        for (at, (ty, step)) in self.0.iter().enumerate() {
            results[at] = match step {
                Step::Constant(bits) => *bits,
                Step::Argument(offset) => argument(*offset, *ty),
                Step::Apply(kind, steps) => {
                    let mut args = [(*ty, 0); 3];
                    for (arg, step) in args.iter_mut().zip(steps) {
                        *arg = (self.0[*step].0, results[*step]);
                    }
                    // The kernel fails a division by zero before it uses what is sized by it.
                    let divides = matches!(kind, Kind::Binary(_)) && ty.is_int();
                    fold::evaluate(kind, *ty, &args[..steps.len()]).or(divides.then_some(0))?
                }
            };
        }
        Some(results[self.0.len() - 1])
    }
}
