//! Reading what `ALPAKA_DUMP` wrote.

use alpaka_ir::dialect::{Dialect, END_OF_PRELUDE, KernelSource, Param, ParamKind, SharedArray};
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
            let name = file
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            kernels.push(Kernel::new(name, &fs::read_to_string(&file)?)?);
        }
    }
    kernels.sort_by(|a, b| (&a.prelude, &a.name).cmp(&(&b.prelude, &b.name)));
    Ok(kernels)
}

impl Kernel {
    /// A CUDA kernel in SYCL. Intel's GPUs get the same bodies as NVIDIA's, and SYCL's CPU device others.
    pub fn as_sycl(&self) -> Result<Self> {
        let source = self
            .unwrap_cuda()
            .with_context(|| format!("{} has an unknown form", self.name))?;
        Self::new(self.name.clone(), &Dialect::Sycl.source(&source, 32))
    }

    fn new(name: String, text: &str) -> Result<Self> {
        let (prelude, definition) = text
            .split_once(END_OF_PRELUDE)
            .with_context(|| format!("{name} is not a dumped kernel"))?;
        Ok(Self {
            name,
            prelude: prelude.to_owned(),
            definition: definition.to_owned(),
        })
    }

    /// Undoes what `Dialect::Cuda` wraps round a body.
    fn unwrap_cuda(&self) -> Option<KernelSource> {
        let (params, block) = self
            .definition
            .split_once(&format!("{}(", self.name))?
            .1
            .split_once(") {\n")?;
        let mut source = KernelSource {
            name: self.name.clone(),
            ..KernelSource::default()
        };
        for param in params.split_terminator(',') {
            let (ty, name) = param.trim().rsplit_once(' ')?;
            // The kind matters only to a launch.
            source.params.push(Param {
                ty: ty.into(),
                name: name.into(),
                kind: ParamKind::Pointer,
            });
        }
        for line in block.strip_suffix("}\n")?.split_inclusive('\n') {
            if let Some(array) = line.strip_prefix("  __shared__ __align__(16) ") {
                let (ty, array) = array.trim_end_matches("];\n").rsplit_once(' ')?;
                let (name, len) = array.split_once('[')?;
                source.shared.push(SharedArray {
                    ty: ty.into(),
                    name: name.into(),
                    len: len.parse().ok()?,
                });
            } else if line.starts_with("  extern __shared__") {
                source.dynamic_shared = true;
            } else {
                source.body += line;
            }
        }
        Some(source)
    }
}

/// Groups that can share a translation unit, since a compiler takes longer to start than to
/// compile most kernels.
pub fn batches(kernels: &[Kernel]) -> impl Iterator<Item = &[Kernel]> {
    kernels
        .chunk_by(|a, b| a.prelude == b.prelude)
        .flat_map(|alike| alike.chunks(12))
}

/// One translation unit for a batch.
pub fn source(batch: &[Kernel]) -> String {
    let definitions: String = batch
        .iter()
        .map(|kernel| kernel.definition.as_str())
        .collect();
    [&batch[0].prelude, END_OF_PRELUDE, &definitions].concat()
}
