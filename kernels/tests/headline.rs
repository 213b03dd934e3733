//! Runs the headline kernels on each device, and dumps each to a folder of its own under
//! `ALPAKA_DUMP`, where `alpaka-compile-check` inspects what the real compilers make of it.

#[path = "../benches/gpu/headline.rs"]
mod headline;

use std::sync::{Mutex, OnceLock};

use alpaka::{Result, driver};
use alpaka_kernels::prelude::*;
use headline::{heat2d, nbody, softmax, triad};

alpaka_testkit::conformance!(devices: headline_kernels_run);

fn headline_kernels_run(queue: &Queue) -> Result<()> {
    // The dump folder is one for the whole process.
    static TURN: Mutex<()> = Mutex::new(());
    static ROOT: OnceLock<Option<std::path::PathBuf>> = OnceLock::new();
    let (_turn, root) = (TURN.lock(), ROOT.get_or_init(driver::dump_folder));
    let warp = queue.device().warp_size();
    let dump_as = |name| {
        driver::set_dump_folder(
            root.as_ref()
                .map(|root| root.join(format!("{name}-{warp}"))),
        )
    };

    let host = Vec::from_iter((0..4096).map(|i| (i % 4) as f32));
    let (x, mut y) = (queue.upload(&host)?, queue.zeros::<f32>(4096)?);
    let grid = x.span().reshape([64, 64])?;

    dump_as("triad");
    queue.launch(triad(&mut y, &x, &x, 2.0))?;
    assert_eq!(queue.download(&y)?[4092..], [0.0, 3.0, 6.0, 9.0]);

    dump_as("sum");
    assert_eq!(reduce(queue, &x, Sum)?, 6144.0);

    dump_as("heat2d");
    queue.launch(heat2d::heat_step(
        0.125f32,
        grid,
        y.span_mut().reshape([64, 64])?,
    ))?;
    assert_eq!(queue.download(&y)?[65..69], [1.0, 2.0, 2.5, 0.5]);

    dump_as("softmax");
    queue.launch(softmax::softmax::<f32>(
        grid,
        y.span_mut().reshape([64, 64])?,
    ))?;
    assert!(softmax::is_softmax(&host[..64], &queue.download(&y)?[..64]));

    dump_as("nbody");
    let host = [[0.0, 0.0, 0.0, 1.0], [1.0, 2.0, 3.0, 4.0]];
    let (bodies, mut pulls) = (queue.upload(&host)?, queue.zeros::<[f32; 3]>(2)?);
    queue.launch(nbody::gravity(&bodies, &bodies, &mut pulls))?;
    assert!(nbody::relative_error(host[0], &host, queue.download(&pulls)?[0]) < 1e-5);
    Ok(())
}
