//! Checking that a result fits where it should go.

use alpaka::{Error, Result, SpanMut};

/// The first `needed` elements of `output`, where `algorithm` will put its result.
#[inline]
pub(crate) fn fitted<'a, T>(
    algorithm: &str,
    output: SpanMut<'a, T>,
    needed: usize,
) -> Result<SpanMut<'a, T>> {
    match output.len() {
        len if len == needed => Ok(output),
        len if len > needed => output.slice(..needed),
        len => Err(too_short(algorithm, len, needed)),
    }
}

#[cold]
fn too_short(algorithm: &str, len: usize, needed: usize) -> Error {
    Error::invalid_input(format!(
        "the output of {algorithm} is too short: it has {len} elements and needs {needed}"
    ))
}
