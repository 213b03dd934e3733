//! Halving and doubling over the combine tree, for one window of a long message.
//!
//! Each member sends at most twice the window, and once more if it stands in for a neighbour.

use alpaka::Result;
use alpaka_kernels::CombineTree;

use super::Network;
use crate::bytes::Bytes;
use crate::node::reduce::Reduce;

/// Some ranks, this one among them, as the inputs of a combine tree.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    ranks: &'a [usize],
    /// This rank's place among them.
    pub me: usize,
    tree: CombineTree,
    pub leaf: usize,
}

/// A member's part in the leaf that it belongs to.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Single,
    /// It takes the data of this rank, the next member, and acts for both.
    ActsFor(usize),
    /// It leaves the work to this rank, the member before it.
    LeavesTo(usize),
}

impl<'a> Team<'a> {
    pub fn new(ranks: &'a [usize], me: usize) -> Self {
        let tree = CombineTree::new(ranks.len());
        Self {
            ranks,
            me,
            tree,
            leaf: tree.leaf_of(me),
        }
    }

    pub(super) fn leaves(&self) -> usize {
        self.tree.leaves()
    }

    pub(super) fn role(&self) -> Role {
        let members = self.tree.inputs(self.leaf..self.leaf + 1);
        match (members.len(), self.me == members.start) {
            (1, _) => Role::Single,
            (_, true) => Role::ActsFor(self.ranks[self.me + 1]),
            (_, false) => Role::LeavesTo(self.ranks[self.me - 1]),
        }
    }

    /// The rank that acts for the leaf that differs from this one in `bit`.
    pub(super) fn partner(&self, bit: usize) -> usize {
        let leaf = self.leaf ^ bit;
        self.ranks[self.tree.inputs(leaf..leaf + 1).start]
    }

    /// Puts this side's value and the partner's in the order of the tree.
    pub(super) fn ordered<T>(&self, bit: usize, mine: T, theirs: T) -> [T; 2] {
        if self.leaf & bit == 0 {
            [mine, theirs]
        } else {
            [theirs, mine]
        }
    }

    /// The half of `bytes` that this side keeps, and the half that the partner keeps.
    fn halves(&self, bit: usize, bytes: Bytes, unit: usize) -> [Bytes; 2] {
        let middle = bytes.len() / unit / 2 * unit;
        self.ordered(bit, bytes.part(0, middle), bytes.skip(middle))
    }

    /// The bits in which this leaf differs from that of `member`, from `bit` up.
    fn distance(&self, member: usize, bit: usize) -> usize {
        (self.leaf ^ self.tree.leaf_of(member)) & !(bit - 1)
    }
}

impl Network<'_> {
    /// Reduces over a team of two or more. Every member's `receive` is working memory, and the
    /// target is a place in the team.
    pub fn reduce(&self, team: Team, mut job: Reduce) -> Result<()> {
        let wants = |member| job.target.is_none_or(|target| target == member);
        let role = team.role();
        match role {
            Role::LeavesTo(rank) => {
                self.send(rank, job.send)?;
                return if wants(team.me) {
                    self.receive(rank, job.receive).map(drop)
                } else {
                    Ok(())
                };
            }
            Role::ActsFor(rank) => {
                let theirs = self.arena.windows()[0].part(0, job.send.len());
                self.receive(rank, theirs)?;
                self.arena
                    .pair(job.reduction, job.receive, [job.send, theirs], None)?;
                job.send = job.receive;
            }
            Role::Single => {}
        }
        self.reduce_from(1, team, job)?;
        match role {
            Role::ActsFor(rank) if wants(team.me + 1) => self.send(rank, job.receive),
            _ => Ok(()),
        }
    }

    /// Joins the leaves that differ in `bit`, then those above, and gathers on the way back.
    fn reduce_from(&self, bit: usize, team: Team, job: Reduce) -> Result<()> {
        let partner = team.partner(bit);
        // Results flow towards the target: to us if it is 0, to the partner if it is `bit`.
        let distance = job.target.map(|target| team.distance(target, bit));
        let towards = |side, bytes| {
            distance
                .is_none_or(|d| d == side)
                .then_some((partner, bytes))
        };
        let incoming = |len| self.arena.windows()[0].part(0, len);

        if 2 * bit == team.leaves() {
            // Swapping all that is left sends no more than halving and gathering would.
            let theirs = incoming(job.send.len());
            self.exchange(towards(bit, job.send), towards(0, theirs))?;
            if distance.is_none_or(|distance| distance == 0) {
                let inputs = team.ordered(bit, job.send, theirs);
                self.arena
                    .pair(job.reduction, job.receive, inputs, job.finish)?;
            }
            return Ok(());
        }
        let unit = job.reduction.element_size().max(1);
        let [kept, given] = team.halves(bit, job.send, unit);
        let [mine, partners] = team.halves(bit, job.receive, unit);
        let theirs = incoming(kept.len());
        self.swap(partner, given, theirs)?;
        self.arena
            .pair(job.reduction, mine, team.ordered(bit, kept, theirs), None)?;
        self.reduce_from(
            2 * bit,
            team,
            Reduce {
                send: mine,
                receive: mine,
                ..job
            },
        )?;
        self.exchange(towards(bit, mine), towards(0, partners))
            .map(drop)
    }

    /// Gives every member the `data` of the one at the place `root`.
    pub fn broadcast(&self, team: Team, root: usize, data: Bytes) -> Result<()> {
        match team.role() {
            Role::LeavesTo(rank) if team.me == root => self.send(rank, data),
            Role::LeavesTo(rank) => self.receive(rank, data).map(drop),
            Role::ActsFor(rank) if team.me + 1 == root => {
                self.receive(rank, data)?;
                self.broadcast_from(1, team, root, data)
            }
            Role::ActsFor(rank) => {
                self.broadcast_from(1, team, root, data)?;
                self.send(rank, data)
            }
            Role::Single => self.broadcast_from(1, team, root, data),
        }
    }

    /// Scatters `data` over the leaves that differ in `bit` and above, and gathers it on all.
    fn broadcast_from(&self, bit: usize, team: Team, root: usize, data: Bytes) -> Result<()> {
        if bit == team.leaves() {
            return Ok(());
        }
        let partner = team.partner(bit);
        // The side at distance 0 has all of `data` by now, and its partner is at distance `bit`.
        let distance = team.distance(root, bit);
        let when = |condition: bool, bytes| condition.then_some((partner, bytes));
        if 2 * bit == team.leaves() {
            return self
                .exchange(when(distance == 0, data), when(distance == bit, data))
                .map(drop);
        }
        let [mine, partners] = team.halves(bit, data, 64);
        self.exchange(when(distance == 0, partners), when(distance == bit, mine))?;
        self.broadcast_from(2 * bit, team, root, mine)?;
        self.exchange(when(distance != bit, mine), when(distance != 0, partners))
            .map(drop)
    }
}
