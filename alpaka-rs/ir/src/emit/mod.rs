//! Prints a program as C++ that is the same in every dialect.

mod operation;

use std::collections::HashSet;

use crate::Primitive;
use crate::dialect::{KernelSource, Param, ParamKind, SharedArray};
use crate::plan::Word;
use crate::program::{Block, CellShape, Kind, Program, ScopeId, Stmt, Var};
use crate::prune::Live;
use operation::{literal, type_name};

/// The source of a kernel whose parameters are `inputs`, for blocks of exactly `threads`.
pub(crate) fn source(
    name: &str,
    program: &Program,
    live: &Live,
    inputs: &[(Var, Word, bool)],
    threads: u32,
) -> KernelSource {
    let mut printer = Printer {
        program,
        threads,
        text: String::new(),
        depth: 1,
        scopes: Vec::new(),
        labels: 0,
        early: Vec::new(),
        vectors: HashSet::new(),
    };
    let mut visible = inputs.iter().map(|(var, ..)| *var).collect();
    printer.find_early(&program.body, &mut visible);
    printer.declarations(live);
    printer.block(&program.body);
    let param = |&(var, _, frozen): &(Var, Word, bool)| {
        let (ty, kind) = match program.vars[var].ty {
            // Only read-only memory: a compiler may move other `__restrict__` accesses across barriers.
            Primitive::Address if frozen => ("char* __restrict__", ParamKind::Pointer),
            Primitive::Address => ("char*", ParamKind::Pointer),
            Primitive::Bool => ("u8", ParamKind::Scalar(1)),
            ty => (type_name(ty), ParamKind::Scalar(ty.size() as u8)),
        };
        Param {
            ty: ty.to_owned(),
            name: printer.var(var),
            kind,
        }
    };
    let shared = |(id, bytes): (usize, &usize)| SharedArray {
        ty: "u8".to_owned(),
        name: format!("shared{id}"),
        len: *bytes,
    };
    KernelSource {
        name: name.to_owned(),
        params: inputs.iter().map(param).collect(),
        shared: program.shared.iter().enumerate().map(shared).collect(),
        max_threads: threads,
        body: printer.text,
        ..KernelSource::default()
    }
}

/// Adds `fail`, and the parameters through which it tells the host: the claim, the payload and the kernel's id.
pub(crate) fn add_failure_report(source: &mut KernelSource) {
    let params = [
        ("u32*", "fault_claim", ParamKind::Pointer),
        ("u64*", "fault_payload", ParamKind::Pointer),
        ("u64", "kernel_id", ParamKind::Scalar(8)),
    ];
    source.params.extend(params.map(|(ty, name, kind)| Param {
        ty: ty.to_owned(),
        name: name.to_owned(),
        kind,
    }));
    let report = "  const auto fail = [=](u64 site, u64 first, u64 second) {
    if (ak::atomic_compare_exchange(fault_claim, 0u, 1u) != 0u) return;
    volatile u64* const payload = fault_payload;
    payload[1] = site, payload[2] = first, payload[3] = second;
    ak::fence_system();
    payload[0] = kernel_id;
  };
";
    source.body.insert_str(0, report);
}

struct Printer<'a> {
    program: &'a Program,
    threads: u32,
    text: String,
    depth: usize,
    /// The open scopes, each with its label and whether anything jumps to that.
    scopes: Vec<(ScopeId, usize, bool)>,
    labels: usize,
    /// The values that are used outside the block that sets them, and so are declared first.
    early: Vec<Var>,
    /// The values that are vectors where they were last set.
    vectors: HashSet<Var>,
}

/// `prefix` and `id`, and what of a Rust name is safe in C++.
fn identifier(prefix: char, id: usize, name: &str) -> String {
    let words = name.split(|char: char| !char.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    words.fold(format!("{prefix}{id}"), |all, word| format!("{all}_{word}"))
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text
            .extend(["  ".repeat(self.depth).as_str(), line.as_ref(), "\n"]);
    }

    fn var(&self, var: Var) -> String {
        identifier(
            'v',
            var,
            self.program.vars[var].name.as_deref().unwrap_or_default(),
        )
    }

    fn cell(&self, cell: usize) -> String {
        identifier('m', cell, self.program.cells[cell].name)
    }

    fn find_early(&mut self, block: &Block, visible: &mut HashSet<Var>) {
        let mut own = Vec::new();
        for statement in block {
            for var in statement.operands().iter().filter_map(|arg| arg.var()) {
                if !visible.contains(&var) && !self.early.contains(&var) {
                    self.early.push(var);
                }
            }
            for inner in statement.blocks() {
                self.find_early(inner, visible);
            }
            if let Stmt::Let(var, _) = statement {
                own.extend(visible.insert(*var).then_some(*var));
            }
        }
        for var in own {
            visible.remove(&var);
        }
    }

    fn declarations(&mut self, live: &Live) {
        for var in self.early.clone() {
            self.line(format!(
                "{} {} = {{}};",
                type_name(self.program.vars[var].ty),
                self.var(var)
            ));
        }
        for (id, cell) in self
            .program
            .cells
            .iter()
            .enumerate()
            .filter(|(id, _)| live.cells[*id])
        {
            let (ty, name) = (type_name(cell.ty), self.cell(id));
            self.line(match &cell.shape {
                CellShape::Single => format!("{ty} {name} = {{}};"),
                CellShape::Array(len) => format!("{ty} {name}[{}];", len.max(&1)),
                CellShape::Table(items) => {
                    let items: Vec<String> =
                        items.iter().map(|bits| literal(cell.ty, *bits)).collect();
                    format!("const {ty} {name}[] = {{{}}};", items.join(", "))
                }
                CellShape::Chunk { len, align, rows } => {
                    format!(
                        "struct alignas({align}) Chunk{id} {{ {ty} at[{len}]; }} {name}[{rows}] = {{}};"
                    )
                }
            });
        }
    }

    fn braces(&mut self, head: &str, block: &Block) {
        self.line(format!("{head}{{"));
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
        self.line("}");
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            match statement {
                Stmt::Let(var, op) => {
                    let ty = self.program.vars[*var].ty;
                    let (name, value) = (self.var(*var), self.operation(op, ty));
                    let is_vector = matches!(op.kind, Kind::ReadVector(..))
                        || op.args.iter().any(|arg| self.is_vector(*arg));
                    self.vectors.remove(var);
                    self.vectors.extend(is_vector.then_some(*var));
                    match self.early.contains(var) {
                        _ if is_vector => self.line(format!("auto const {name} = {value};")),
                        true => self.line(format!("{name} = {value};")),
                        false => self.line(format!("{} const {name} = {value};", type_name(ty))),
                    }
                }
                Stmt::Do(op) => {
                    debug_assert!(!matches!(op.kind, Kind::Read(_)) && !op.kind.is_pure());
                    self.line(format!("{};", self.effect(op)));
                }
                Stmt::If(test, then, otherwise) if then.is_empty() => {
                    self.braces(&format!("if (!{}) ", self.operand(*test)), otherwise);
                }
                Stmt::If(test, then, otherwise) => {
                    self.braces(&format!("if ({}) ", self.operand(*test)), then);
                    if !otherwise.is_empty() {
                        self.braces("else ", otherwise);
                    }
                }
                Stmt::Loop(body, unroll) => {
                    if *unroll != 1 {
                        self.line(format!("#pragma unroll {}", unroll.max(&1)));
                    }
                    self.braces("for (;;) ", body);
                }
                Stmt::Scope(scope, body) => {
                    self.labels += 1;
                    self.scopes.push((*scope, self.labels, false));
                    self.braces("", body);
                    if let Some((_, label, true)) = self.scopes.pop() {
                        self.line(format!("end{label}:;"));
                    }
                }
                Stmt::Break(scope) => {
                    let open = self.scopes.iter_mut().rfind(|(open, ..)| open == scope);
                    let (_, label, used) = open.expect("a break is inside its scope");
                    *used = true;
                    let jump = format!("goto end{label};");
                    self.line(jump);
                }
            }
        }
    }
}
