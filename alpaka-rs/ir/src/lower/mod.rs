//! Lowering: running a kernel's syntax with unknown arguments, and writing down what it does.
//!
//! Calls and closures are inlined, structs fall apart into primitives, and constants fold. Types come with the
//! values, since rustc has checked the program already.

mod arithmetic;
mod builder;
mod call;
mod control;
mod expr;
mod host;
mod intrinsics;
mod loops;
mod pattern;
mod place;
mod storage;
mod sweep;
mod value;

use std::rc::Rc;

use crate::plan::{Arena, ArenaKind, Formula, Lowered, Site, Word};
use crate::program::{Block, Kind, Op, Operand, Program, ScopeId, Stmt, Var};
use crate::syntax::{Function, Line};
use crate::{Primitive, Type, emit, prune};
use control::Exit;
use value::{Place, Value};

/// The most bytes of arguments. SYCL promises no more than 1,024, and the launch adds some.
const MOST_ARGUMENT_BYTES: usize = 960;

/// What the lowering knows of a device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The bytes that a thread loads best at once.
    pub vector_bytes: usize,
    /// Whether a thread should get neighbouring elements.
    pub contiguous: bool,
    /// The lanes in a warp.
    pub warp_size: usize,
    /// The most threads in a block.
    pub max_threads: usize,
}

/// Rust that a device cannot run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct LowerError {
    file: &'static str,
    line: Line,
    message: String,
}

/// Why an expression has no value.
enum Stop {
    /// Control does not get past it.
    Diverged,
    Refused(Box<LowerError>),
}

type Flow<T> = Result<T, Stop>;
type Location = (&'static str, Line);

/// One inlined call.
#[derive(Clone)]
struct Frame {
    function: Rc<Function>,
    locals: Vec<Option<Place>>,
    /// Where failures are reported, in a function that tracks its caller.
    caller: Option<Location>,
    /// The line last seen.
    line: Line,
    /// The first of the [`Lowering::exits`] that are this call's.
    first_exit: usize,
}

struct Lowering {
    target: Target,
    program: Program,
    /// The blocks under construction, innermost last.
    blocks: Vec<Block>,
    frame: Frame,
    exits: Vec<Exit>,
    /// Where a failed check goes, innermost last.
    guards: Vec<ScopeId>,
    scopes: usize,
    /// The statements so far.
    size: usize,
    /// The calls in progress.
    depth: usize,
    sites: Vec<Site>,
    /// The values that the host passes, and whether each is a frozen pointer.
    inputs: Vec<(Var, Word, bool)>,
    /// The blocks, and threads in each, that the loops ask for.
    requests: Vec<(Operand, usize)>,
    arenas: Vec<(ArenaKind, Operand, usize, Location)>,
    /// Widths that a sweep may still lower.
    widths: Vec<Var>,
    uses_warps: bool,
    /// What to take the kernel's conditions to be, or `None` to leave them to the device.
    answers: Option<Vec<bool>>,
    assumptions: Vec<(Formula, bool)>,
}

/// Lowers the kernel `name`.
///
/// `params` is the layout of its parameters after `acc`, as a list: a record of the first and the rest.
///
/// With `answers`, the kernel is a variant that holds only where its [assumptions](Lowered::assumptions) do.
/// They take these values in turn, and `false` once there are no more.
pub fn lower(
    name: &str,
    function: Function,
    params: &Type,
    target: Target,
    answers: Option<&[bool]>,
) -> Result<Lowered, LowerError> {
    let function = Rc::new(function);
    let mut this = Lowering {
        target,
        program: Program::default(),
        blocks: vec![Vec::new()],
        frame: Frame::new(function.clone(), None, 0),
        exits: Vec::new(),
        guards: Vec::new(),
        scopes: 0,
        size: 0,
        depth: 0,
        sites: Vec::new(),
        inputs: Vec::new(),
        requests: Vec::new(),
        arenas: Vec::new(),
        widths: Vec::new(),
        uses_warps: false,
        answers: answers.map(<[bool]>::to_vec),
        assumptions: Vec::new(),
    };
    let mut args = vec![Value::unit().borrowed()];
    let (mut list, mut base) = (params, 0);
    while let Type::Record { fields, .. } = list
        && let [head, tail] = &fields[..]
    {
        args.push(this.argument(&head.ty, base + head.offset));
        (list, base) = (&tail.ty, base + tail.offset);
    }
    match this.guarded(|this| this.inline(function, args)) {
        Err(Stop::Refused(error)) => Err(*error),
        _ => this.finish(name),
    }
}

impl Frame {
    fn new(function: Rc<Function>, caller: Option<Location>, first_exit: usize) -> Self {
        Self {
            locals: vec![None; function.definition.locals.len()],
            caller: caller.filter(|_| function.definition.track_caller),
            line: function.definition.line,
            function,
            first_exit,
        }
    }
}

impl Lowering {
    fn location(&self) -> Location {
        let own = (self.frame.function.definition.file, self.frame.line);
        self.frame.caller.unwrap_or(own)
    }

    fn refuse<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(Stop::Refused(Box::new(error(self.location(), message))))
    }

    fn input(&mut self, ty: Primitive, word: Word, frozen: bool) -> Operand {
        let var = self.var(ty, None);
        self.inputs.push((var, word, frozen));
        Operand::Var(ty, var)
    }

    fn argument(&mut self, ty: &Type, base: usize) -> Value {
        Value::assemble(ty, base, &mut |offset, leaf, frozen| {
            self.input(leaf, Word::Argument(offset, leaf), frozen)
        })
    }

    fn finish(mut self, name: &str) -> Result<Lowered, LowerError> {
        let arguments = self.arguments();
        let formula = |result| Formula::new(&self.program, &arguments, result);
        let blocks = self
            .requests
            .iter()
            .map(|(blocks, _)| formula(*blocks))
            .collect();
        let arenas = self.arenas.iter().map(|&(kind, len, element_size, location)| {
            let message = "the host cannot work out this length: compute it from the kernel's arguments, with no `mut` variable and no read of a view";
            let len = formula(len).ok_or_else(|| error(location, message))?;
            Ok(Arena { kind, len, element_size })
        });
        let arenas = arenas.collect::<Result<_, _>>()?;

        let widths = self.widths.iter().filter_map(|var| {
            let op: Op = self.program.vars[*var].op.clone()?;
            Some(Stmt::Let(*var, op))
        });
        self.program.body = widths.chain(self.blocks.concat()).collect();
        let live = prune::prune(&mut self.program);
        let used = self.inputs.iter().filter(|(var, ..)| live.vars[*var]);
        let bytes: usize = used
            .map(|(var, ..)| self.program.vars[*var].ty.size())
            .sum();
        if bytes > MOST_ARGUMENT_BYTES {
            let message = format!(
                "its arguments take {bytes} bytes, and the limit is {MOST_ARGUMENT_BYTES}; pass large tables as views"
            );
            return Err(error(self.location(), message));
        }
        let computed = self.divide_on_host(MOST_ARGUMENT_BYTES - bytes);
        let live = prune::prune(&mut self.program);
        self.inputs.retain(|(var, ..)| live.vars[*var]);
        let mut source = emit::source(
            name,
            &self.program,
            &live,
            &self.inputs,
            self.threads() as u32,
        );
        let mut words: Vec<Word> = self.inputs.iter().map(|(_, word, _)| *word).collect();
        if !self.sites.is_empty() {
            emit::add_failure_report(&mut source);
            words.extend([Word::FaultClaim, Word::FaultPayload, Word::KernelId]);
        }
        source.dynamic_shared =
            crate::program::statements(&self.program.body)
                .iter()
                .any(|statement| {
                    statement
                        .op()
                        .is_some_and(|op| op.kind == Kind::Shared(None))
                });
        Ok(Lowered {
            source,
            words,
            blocks,
            arenas,
            computed,
            assumptions: self.assumptions,
            sites: self.sites,
        })
    }

    /// The threads in a block.
    fn threads(&self) -> usize {
        let asked = self.requests.iter().map(|(_, threads)| *threads).max();
        let step = if self.uses_warps {
            self.target.warp_size
        } else {
            1
        };
        let most = self.target.max_threads / step * step;
        asked.unwrap_or(1).min(most).max(1).next_multiple_of(step)
    }
}

fn error((file, line): Location, message: impl Into<String>) -> LowerError {
    let message = message.into();
    LowerError {
        file,
        line,
        message,
    }
}
