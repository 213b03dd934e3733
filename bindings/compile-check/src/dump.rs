//! Reading what `ALPAKA_DUMP` wrote.

use alpaka_ir::dialect::{Dialect, END_OF_PRELUDE};
use anyhow::{Context, Result};
use std::{fs, path::Path};

/// One dumped translation unit.
pub struct Kernel {
    /// The entry point.
    pub name: String,
    prelude: String,
    definition: String,
}

/// The kernels of one dialect.
pub fn read(folder: &Path, dialect: Dialect) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        let file = entry?.path();
        if file.extension() == Some(dialect.extension().as_ref()) {
            let text = fs::read_to_string(&file)?;
            let (prelude, definition) = text
                .split_once(END_OF_PRELUDE)
                .with_context(|| format!("{} is not a dumped kernel", file.display()))?;
            let name = file
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            kernels.push(Kernel {
                name,
                prelude: prelude.to_owned(),
                definition: definition.to_owned(),
            });
        }
    }
    kernels.sort_by(|a, b| (&a.prelude, &a.name).cmp(&(&b.prelude, &b.name)));
    Ok(kernels)
}

/// Groups that can share a translation unit, since a compiler takes longer to start than to
/// compile most kernels.
pub fn batches(kernels: &[Kernel]) -> impl Iterator<Item = &[Kernel]> {
    kernels
        .chunk_by(|a, b| a.prelude == b.prelude)
        .flat_map(|alike| alike.chunks(48))
}

/// One translation unit for a batch.
pub fn source(batch: &[Kernel]) -> String {
    let definitions: String = batch
        .iter()
        .map(|kernel| kernel.definition.as_str())
        .collect();
    [&batch[0].prelude, END_OF_PRELUDE, &definitions].concat()
}
