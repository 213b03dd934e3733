use alpaka::prelude::*;

#[kernel]
fn adds_once_per_thread(_acc: &Acc, counts: AtomicView<u32>, sums: ScatterView<f32>) {
    counts.add(0, 1);
    sums.add(0, 1.0);
}

#[kernel]
fn adds_once_per_thread_of_a_tile(acc: &Acc, x: View<u32>, counts: AtomicView<u32>) {
    acc.for_each_tile(Tile1::<64>, (x, &counts), |_, (_, _counts)| {});
}

#[kernel]
fn reads_a_partial_sum(acc: &Acc, y: ViewMut<f32>, sums: ScatterView<f32>) {
    acc.for_each((y, &sums), |i, (y, sums)| *y = sums.load(i));
}

#[kernel]
fn reads_what_others_update(acc: &Acc, y: ViewMut<u32>, counts: AtomicView<u32>) {
    acc.for_each(y, |i, y| *y = counts[i]);
}

#[kernel]
fn masks_a_float(acc: &Acc, cells: AtomicView<f32>) {
    acc.for_each((4, &cells), |i, ((), cells)| _ = cells.xor(i, 1.0));
}

#[kernel]
fn counts_in_bytes(_acc: &Acc, _counts: AtomicView<u8>) {}

#[derive(Buffers)]
struct Particles {
    x: Buffer<f32>,
}

#[kernel]
fn moves_a_neighbour(acc: &Acc, particles: ParticlesViewMut<'_>) {
    acc.for_each(particles.len(), |i, ()| particles.x[i + 1] = 0.0);
}

#[kernel]
fn sees_the_thread_count(acc: &Acc, y: ViewMut<usize>) {
    acc.for_each(y, |_, y| *y = alpaka::raw::threads());
}

#[kernel]
fn reads_a_shared_array_that_it_updates(acc: &Acc, x: View<u32>) {
    acc.for_each_tile(Tile1::<64>, (x, Shared::new(4, 0u32)), |tile, (x, mut bins)| {
        tile.for_each((x, bins.atomic()), |_, (_, cells)| cells.store(0, bins[1]));
    });
}

#[kernel]
fn shares_a_generator(acc: &Acc, y: ViewMut<f32>) {
    let mut random = Philox::new(1, 0);
    acc.for_each(y, |_, y| *y = random.uniform());
}

#[kernel]
fn writes_particles_that_it_reads(acc: &Acc, particles: ParticlesView<'_>) {
    acc.for_each(particles, |_, particle| *particle.x = 0.0);
}

fn main() {}
