//! Moving blocks between the ranks of a node.

use super::rounds::{Rounds, Step};
use crate::bytes::Bytes;
use crate::header::Kind;
use crate::work::{Work, steps};

impl Rounds<'_> {
    /// Every collective that combines nothing, and reduce-scatter. Ranks are named by their places.
    ///
    /// While the others read one round, a rank is already filling its slot for the next.
    pub fn shuffle(&mut self, work: &Work) -> Step {
        let (me, size) = (self.node.place, self.node.size);
        let others = || (me + 1..size).chain(0..me);
        let personal = work.is_personal();
        let cells = if personal { size - 1 } else { 1 };
        let step = work.cut(self.chunk() / cells).min(work.longest);
        let cell = |from: usize, to: usize| {
            if personal {
                (to - usize::from(to > from)) * step
            } else {
                0
            }
        };
        self.expect_payloads(cells * step);
        // Where all ranks get the same block, one copy of it serves.
        let gathering = work.kind == Kind::Gather;
        let common = if gathering && me == work.root {
            Bytes::EMPTY
        } else {
            work.send.bytes
        };

        for start in steps(work.longest, step) {
            let send = |to| work.send.block(to).window(start, step);
            if personal {
                others().for_each(|to| self.outgoing().skip(cell(me, to)).copy_from(send(to)));
            } else {
                self.outgoing().copy_from(common.window(start, step));
            }
            self.exchange()?;
            let input = |from| {
                if from == me {
                    send(me)
                } else {
                    self.incoming(from).skip(cell(from, me))
                }
            };
            if let Some(reduction) = work.reduction {
                reduction.combine(
                    work.receive.bytes.window(start, step),
                    size,
                    input,
                    Some(size),
                );
                continue;
            }
            for from in std::iter::once(me).chain(others()) {
                let out = work.receive.block(from).window(start, step);
                out.copy_from(input(from).part(0, out.len()));
            }
        }
        Ok(())
    }
}
