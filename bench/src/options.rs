//! A suite's command line.

use std::path::PathBuf;

use anyhow::{Result, bail};

const USAGE: &str = "[GROUP..] [--quick] [--check] [--json FILE] [--seed N] [--silent]";

pub(crate) struct Options {
    /// Only groups whose names contain one of these run.
    pub filters: Vec<String>,
    pub quick: bool,
    pub check: bool,
    /// Leaves the table to whoever reads the JSON.
    pub silent: bool,
    pub json: Option<PathBuf>,
    pub seed: u64,
}

impl Options {
    pub fn from_env() -> Result<Self> {
        let mut arguments = pico_args::Arguments::from_env();
        // Cargo passes this to every bench.
        arguments.contains("--bench");
        let mut options = Self {
            filters: Vec::new(),
            quick: arguments.contains("--quick"),
            check: arguments.contains("--check"),
            silent: arguments.contains("--silent"),
            json: arguments.opt_value_from_str("--json")?,
            seed: arguments.opt_value_from_str("--seed")?.unwrap_or(1),
        };
        while let Some(word) = arguments.opt_free_from_str::<String>()? {
            if word.starts_with('-') {
                bail!("unknown option {word}; a suite takes {USAGE}");
            }
            options.filters.push(word);
        }
        Ok(options)
    }
}
