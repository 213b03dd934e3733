//! Reading `ALPAKA_*` variables.
//!
//! Letter case and surrounding spaces do not matter, an empty value counts as unset, and a bad
//! value is an error that lists the good ones.

use crate::{Error, ErrorKind, Result};

/// Reads the variable `name` through `parse`, which sees it trimmed and in lower case.
///
/// `expected` describes the good values, for the error when `parse` returns `None`.
pub fn read<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let raw = std::env::var_os(name).unwrap_or_default();
    let raw = raw.to_string_lossy();
    if raw.trim().is_empty() {
        return Ok(None);
    }
    parse_value(name, &raw, expected, parse).map(Some)
}

/// Reads the variable `name`, which must be one of the lower-case words in `choices`.
pub fn choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    read(name, &format!("one of {}", words.join(", ")), |text| {
        let found = choices.iter().find(|(word, _)| *word == text);
        found.map(|(_, value)| *value)
    })
}

/// Applies the rules of [`read`] to `text`, which came from somewhere other than a variable.
pub fn parse_value<T>(
    name: &str,
    text: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T> {
    parse(&text.trim().to_lowercase()).ok_or_else(|| {
        let message = format!("{name} is {text:?}, but must be {expected}");
        Error::new(ErrorKind::Setting, message)
    })
}
