//! The `pic` example's push and deposition, of particles in no order.

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite, Target};
use rayon::prelude::*;

use crate::particles::{Corners, Particles, deposit, push};
use crate::{C, RAYON, peers};

type Push = unsafe extern "C" fn(
    usize,
    *mut u32,
    *mut f32,
    *mut f32,
    *mut f32,
    *mut f32,
    *const Corners,
    u32,
);
type Deposit = unsafe extern "C" fn(usize, *const u32, *const f32, *const f32, *mut f32, usize);

struct State {
    particles: Particles,
    charge: Vec<f32>,
}

fn slices(particles: &mut Particles) -> (&mut [u32], [&mut [f32]; 4]) {
    let Particles { cell, x, y, vx, vy } = particles;
    let fields = [x, y, vx, vy].map(|field| field.as_mut_slice().expect("host memory"));
    (cell.as_mut_slice().expect("host memory"), fields)
}

fn rayon_step(state: &mut State, field: &[Corners], side: u32) {
    let weights = |x: f32, y: f32| [(1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y];
    // `floor` is a call without SSE4.1.
    let advance = |place: &mut f32, speed: f32| {
        let to = *place + speed;
        let cells = to as i32 - i32::from(to < 0.0);
        *place = to - cells as f32;
        cells as u32
    };
    let (cells, [x, y, vx, vy]) = slices(&mut state.particles);
    let all = (&mut *cells, &mut *x, &mut *y, vx, vy).into_par_iter();
    all.for_each(|(cell, x, y, vx, vy)| {
        for (weight, [ax, ay]) in weights(*x, *y).into_iter().zip(field[*cell as usize]) {
            (*vx, *vy) = (*vx + weight * ax, *vy + weight * ay);
        }
        let (column, row) = (advance(x, *vx), advance(y, *vy).wrapping_mul(side));
        *cell = (cell.wrapping_add(row) & (side * side - side))
            | (cell.wrapping_add(column) & (side - 1));
    });

    let add = |sums: &mut [f32], parts: &[f32]| {
        sums.iter_mut()
            .zip(parts)
            .for_each(|(sum, part)| *sum += part);
    };
    // One copy per thread, which is the idiom's best.
    let share = x.len().div_ceil(rayon::current_num_threads());
    let shares = (
        cells.par_chunks(share),
        x.par_chunks(share),
        y.par_chunks(share),
    );
    let copies = shares.into_par_iter().map(|(cells, x, y)| {
        let mut copy = vec![0.0; 4 * field.len()];
        for ((cell, x), y) in cells.iter().zip(x).zip(y) {
            add(&mut copy[4 * *cell as usize..][..4], &weights(*x, *y));
        }
        copy
    });
    for copy in copies.collect::<Vec<_>>() {
        add(&mut state.charge, &copy);
    }
}

pub fn steps(suite: &mut Suite) -> Result<()> {
    if !suite.wants("pic") {
        return Ok(());
    }
    // SAFETY: the types in the C file.
    let (c_push, c_deposit): (Push, Deposit) =
        unsafe { (peers().function("push")?, peers().function("deposit")?) };
    let queue = Queue::cpu()?;
    for (n, side) in [(32 << 10, 32), (4 << 20, 128)] {
        let rng = suite.rng();
        let cells: Vec<u32> = (0..n).map(|_| rng.u32(..side * side)).collect();
        let start =
            [0.0, 0.0, -0.5, -0.5].map(|low| (0..n).map(|_| low + rng.f32()).collect::<Vec<_>>());
        // Weak, so that no particle gains much speed however often it is pushed.
        let corners = |_| [(); 4].map(|()| [(); 2].map(|()| 1e-3 * (rng.f32() - 0.5)));
        let field: Vec<Corners> = (0..side * side).map(corners).collect();
        let reset = |state: &mut State| {
            let (to, fields) = slices(&mut state.particles);
            to.copy_from_slice(&cells);
            fields
                .into_iter()
                .zip(&start)
                .for_each(|(to, from)| to.copy_from_slice(from));
            state.charge.fill(0.0);
        };
        let mut state = State {
            particles: Particles::zeros(&queue, n)?,
            charge: vec![0.0; 4 * field.len()],
        };
        reset(&mut state);
        rayon_step(&mut state, &field, side);
        let (speeds, charge) = (state.particles.vx.to_vec()?, state.charge.clone());
        // By node, since rounding may leave a particle on either side of a cell's edge.
        let on_nodes = |charge: &[f32]| {
            let (side, mut nodes) = (side as usize, vec![0.0; field.len()]);
            for (at, part) in charge.iter().enumerate() {
                let (row, column) = (at / 4 / side + at % 4 / 2, at / 4 + at % 2);
                nodes[row % side * side + column % side] += part;
            }
            nodes
        };
        let near = |a: &[f32], b: &[f32], by| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= by);
        suite
            .cell("pic", n, &mut state)
            .ours(|State { particles, charge }| {
                let pushed = queue.launch(push(&mut *particles, &field, side));
                let done = pushed.and_then(|()| queue.launch(deposit(&*particles, charge)));
                done.expect("every particle is inside the grid");
            })
            .peer(C, |State { particles, charge }| {
                let (cell, fields) = slices(particles);
                let (cell, [x, y, vx, vy]) = (cell.as_mut_ptr(), fields.map(<[f32]>::as_mut_ptr));
                // SAFETY: the lengths match, and every particle stays inside the grid.
                unsafe {
                    c_push(n, cell, x, y, vx, vy, field.as_ptr(), side);
                    c_deposit(n, cell, x, y, charge.as_mut_ptr(), charge.len());
                }
            })
            .peer(RAYON, |state| rayon_step(state, &field, side))
            .target(Target::AtLeast(Against::Peer(C), 1.0))
            .reset(reset)
            .run(|state| {
                let (_, [_, _, vx, _]) = slices(&mut state.particles);
                near(vx, &speeds, 1e-6) && near(&on_nodes(&state.charge), &on_nodes(&charge), 1e-2)
            })?;
    }
    Ok(())
}
