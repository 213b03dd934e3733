//! Collectives on rounded floats, one window at a time.
//!
//! The ranks agree on the window's magnitude, and so on its grid. Each number is rounded once, at
//! its source. From there on it is an integer, which no hop changes, and every rank turns the same
//! integers back into floats. A window that has no grid travels exactly.

use alpaka::{Result, ops};

use super::Coder;
use super::exchange::{SPARE, frame, reading, writing};
use super::grid::{Grid, Journey, Real};
use crate::BetweenNodes;
use crate::bytes::Bytes;
use crate::network::{Network, Team, WINDOW};
use crate::node::reduce::Reduce;
use crate::reduction::{Operation, Reduction};
use crate::work::{Blocks, Side, Work, steps};

/// Shares one number among ranks by `share`, which is given the network with no coder.
fn agree(
    network: &Network,
    mine: f64,
    share: impl FnOnce(Network, Bytes) -> Result<()>,
) -> Result<f64> {
    let cell = frame(network, SPARE).part(0, size_of::<f64>());
    cell.write(mine.to_bits());
    share(
        Network {
            coder: None,
            ..*network
        },
        cell,
    )?;
    Ok(f64::from_bits(cell.read()))
}

/// Every member's `mine`, combined.
fn combined(network: &Network, team: Team, mine: f64, reduction: &Reduction) -> Result<f64> {
    agree(network, mine, |network, cell| {
        let job = Reduce {
            reduction,
            send: cell,
            receive: cell,
            target: None,
            finish: None,
        };
        network.reduce(team, job)
    })
}

/// What a term goes through when the nodes combine theirs by `reduction`, if that is a sum.
pub(super) fn journey(network: &Network, reduction: &Reduction) -> Option<Journey> {
    let link = network.link;
    let nodes = link.topology.leaders.len();
    let divisor = match reduction.built_in()?.1 {
        Operation::Sum => None,
        Operation::Mean => Some(link.size),
        _ => return None,
    };
    let depth = match link.options.between_nodes {
        BetweenNodes::Fixed => nodes.next_power_of_two().ilog2() as usize,
        BetweenNodes::Mpi => nodes - 1,
    };
    Some(Journey {
        terms: nodes,
        depth,
        divisor,
    })
}

impl Coder<'_> {
    /// [`Network::reduce`] among the nodes' first ranks.
    pub fn reduce(&self, network: &Network, team: Team, job: Reduce) -> Result<()> {
        let (Some((real, bound)), Some(journey)) = (self.rounding, journey(network, job.reduction))
        else {
            return network.reduce(team, job);
        };
        let data = job.receive;
        data.copy_from(job.send);
        let largest = reading(data, |data| real.largest(data));
        let magnitude = combined(network, team, largest, &Reduction::new::<f64, _>(&ops::Sum))?;
        let Some(grid) = Grid::new(real, bound, magnitude, journey) else {
            return network.reduce(team, job);
        };
        writing(data, |data| grid.quantise(data));
        let integers = match real {
            Real::F32 => Reduction::new::<u32, _>(&ops::Sum),
            Real::F64 => Reduction::new::<u64, _>(&ops::Sum),
        };
        network.reduce(
            team,
            Reduce {
                reduction: &integers,
                send: data,
                finish: None,
                ..job
            },
        )?;
        if job.target.is_none_or(|target| target == team.me) {
            writing(data, |data| grid.restore(data));
            if journey.divisor.is_some() {
                job.reduction.combine(data, 1, |_| data, job.finish);
            }
        }
        Ok(())
    }

    /// [`Network::broadcast`] among the nodes' first ranks. The root's `data` may change too.
    pub fn broadcast(&self, network: &Network, team: Team, root: usize, data: Bytes) -> Result<()> {
        let Some((real, bound)) = self.rounding else {
            return network.broadcast(team, root, data);
        };
        let mine = if team.me == root { data } else { Bytes::EMPTY };
        let largest = reading(mine, |mine| real.largest(mine));
        let magnitude = agree(network, largest, |network, cell| {
            network.broadcast(team, root, cell)
        })?;
        let grid = Grid::new(real, bound, magnitude, Journey::ALONE);
        on_grid(grid, mine, [data], || network.broadcast(team, root, data))
    }

    /// [`Network::allgather`].
    pub fn allgather(&self, network: &Network, work: &Work) -> Result<()> {
        let Some((real, bound)) = self.rounding else {
            return network.allgather(work);
        };
        let (me, everyone) = (network.link.rank, &network.link.topology.everyone);
        let (team, max) = (Team::new(everyone, me), Reduction::new::<f64, _>(&ops::Max));
        let mut ranges = Vec::with_capacity(everyone.len());
        for start in steps(work.longest, WINDOW) {
            ranges.clear();
            ranges.extend(everyone.iter().map(|&rank| {
                let block = work.receive.range(rank);
                (block.start + start).min(block.end)..(block.start + start + WINDOW).min(block.end)
            }));
            let receive = Side {
                blocks: Blocks::Varied(&ranges),
                ..work.receive
            };
            let mine = receive.block(me);
            mine.copy_from(work.send.block(me).window(start, mine.len()));
            let largest = reading(mine, |mine| real.largest(mine));
            let grid = Grid::new(
                real,
                bound,
                combined(network, team, largest, &max)?,
                Journey::ALONE,
            );
            let window = Work {
                send: Side::whole(mine),
                receive,
                longest: WINDOW.min(work.longest - start),
                ..*work
            };
            let blocks = everyone.iter().map(|&rank| receive.block(rank));
            on_grid(grid, mine, blocks, || network.allgather(&window))?;
        }
        Ok(())
    }
}

/// Runs `spread`, which fills `results` from each rank's `mine`, on integers if there is a grid.
fn on_grid(
    grid: Option<Grid>,
    mine: Bytes,
    results: impl IntoIterator<Item = Bytes>,
    spread: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(grid) = grid else {
        return spread();
    };
    let restore = |bytes| writing(bytes, |bytes| grid.restore(bytes));
    writing(mine, |mine| grid.quantise(mine));
    spread().inspect_err(|_| restore(mine))?;
    results.into_iter().for_each(restore);
    Ok(())
}
