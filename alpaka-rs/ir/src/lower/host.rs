//! What the host works out once per launch, so that no thread has to.

use std::collections::HashMap;

use super::Lowering;
use crate::plan::{Formula, SURE_BLOCKS, Word};
use crate::program::{Block, Kind, Op, Operand, Stmt, Var, statements};
use crate::syntax::BinaryOp::{Div, Gt, Rem};

/// The most divisions that a launch takes over, since each costs the host some time.
const MOST_DIVISIONS: usize = 8;

impl Lowering {
    /// The offset of each value that is an argument.
    pub(super) fn arguments(&self) -> HashMap<Var, usize> {
        let offset = |(var, word, _): &(Var, Word, bool)| match word {
            Word::Argument(offset, _) => Some((*var, *offset)),
            _ => None,
        };
        self.inputs.iter().filter_map(offset).collect()
    }

    /// What this variant of the kernel takes `condition` to be, if the host can tell which a launch needs.
    pub(super) fn settle(&mut self, condition: Operand) -> Option<bool> {
        let formula = Formula::new(&self.program, &self.arguments(), condition)?;
        if formula.is_constant() {
            return Some(formula.evaluate(|_, _| 0) != 0);
        }
        let answer = self.answers.as_ref()?.get(self.assumptions.len()) == Some(&true);
        self.assumptions.push((formula, answer));
        Some(answer)
    }

    /// Whether a launch is sure to have as many as `blocks` blocks.
    pub(super) fn gets_all(&mut self, blocks: Operand, threads: usize) -> bool {
        if self.target.contiguous || threads == 1 {
            return false;
        }
        let too_many = self.apply(Gt, blocks, Operand::size(SURE_BLOCKS));
        self.settle(too_many) == Some(false)
    }

    /// Turns integer divisions among the arguments, which GPUs lack an instruction for, into parameters of
    /// at most `room` bytes. Returns their formulas.
    pub(super) fn divide_on_host(&mut self, room: usize) -> Vec<Formula> {
        let (program, arguments) = (&self.program, self.arguments());
        let varying = |operand| {
            Formula::new(program, &arguments, operand).filter(|formula| !formula.is_constant())
        };
        let (mut vars, mut formulas) = (Vec::new(), Vec::new());
        for statement in statements(&program.body) {
            if let Stmt::Let(
                var,
                Op {
                    kind: Kind::Binary(Div | Rem),
                    args,
                },
            ) = statement
                && args[1].ty().is_int()
                && formulas.len() < MOST_DIVISIONS.min(room / size_of::<u64>())
                && !vars.contains(var)
                && varying(args[1]).is_some()
                && let Some(formula) = varying(Operand::Var(args[1].ty(), *var))
            {
                vars.push(*var);
                formulas.push(formula);
            }
        }
        remove_definitions(&mut self.program.body, &vars);
        let words = vars.iter().enumerate();
        self.inputs
            .extend(words.map(|(at, var)| (*var, Word::Computed(at), false)));
        formulas
    }
}

fn remove_definitions(block: &mut Block, vars: &[Var]) {
    block.retain(|statement| !matches!(statement, Stmt::Let(var, _) if vars.contains(var)));
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        remove_definitions(inner, vars);
    }
}
