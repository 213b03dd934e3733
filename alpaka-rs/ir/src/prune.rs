//! Removes what nothing uses, so that the source stays readable and unused parameters drop out.

use crate::program::{Block, Kind, Program, Stmt, statements};

/// Which values and cells the remaining statements use.
pub(crate) struct Live {
    pub vars: Vec<bool>,
    pub cells: Vec<bool>,
}

pub(crate) fn prune(program: &mut Program) -> Live {
    loop {
        let mut live = Live {
            vars: vec![false; program.vars.len()],
            cells: vec![false; program.cells.len()],
        };
        for op in statements(&program.body).into_iter().filter_map(Stmt::op) {
            if let Kind::Read(cell) | Kind::ReadVector(cell, _) | Kind::StoreChunk(cell) = op.kind {
                live.cells[cell] = true;
            }
        }
        if !sweep(&mut program.body, &mut live) {
            return live;
        }
    }
}

/// Goes backwards, so that a value's uses come before it. Returns whether it removed anything.
fn sweep(block: &mut Block, live: &mut Live) -> bool {
    let (mut kept, mut changed) = (Vec::new(), false);
    for mut statement in std::mem::take(block).into_iter().rev() {
        for inner in statement.blocks_mut() {
            changed |= sweep(inner, live);
        }
        let needed = match &statement {
            Stmt::Let(var, op) => live.vars[*var] || matches!(op.kind, Kind::Helper(..)),
            Stmt::Do(op) => match op.kind {
                Kind::Write(cell) | Kind::LoadChunk(cell) => live.cells[cell],
                _ => true,
            },
            Stmt::If(_, then, otherwise) => !then.is_empty() || !otherwise.is_empty(),
            _ => true,
        };
        changed |= !needed;
        if needed {
            for var in statement.operands().iter().filter_map(|arg| arg.var()) {
                live.vars[var] = true;
            }
            kept.push(statement);
        }
    }
    kept.reverse();
    *block = kept;
    changed
}
