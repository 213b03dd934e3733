//! Saying, on every rank, which ranks got a collective wrong.

use alpaka::{Error, ErrorKind, Result};

use super::{Call, Engine};
use crate::header::Kind;
use crate::topology::{Topology, name_ranks};

/// The length of what a rank says about its call.
const REPORT: usize = 384;

/// Marks a report as that of a rank whose own arguments were wrong.
const INVALID: char = '!';

fn describe(call: &Call) -> String {
    let name = call.kind.name();
    if let Some(error) = &call.invalid {
        return format!("{INVALID}{name}: {error}");
    }
    let (count, element) = (call.count, call.element.name());
    let mut text = match call.kind {
        Kind::Barrier | Kind::Split | Kind::Neighbours => name.to_owned(),
        Kind::Create => format!("{name} with settings #{:04x}", call.terms as u16),
        Kind::Allgatherv => format!(
            "{name} of {element} with the counts #{:04x}",
            call.terms as u16
        ),
        _ => format!("{name} of {count} {element}"),
    };
    if let Some(reduction) = &call.reduction {
        text += &format!(" with {}", reduction.operator.name());
        if reduction.fields != 0 {
            text += &format!(" with fields #{:04x}", reduction.fields as u16);
        }
    }
    if matches!(
        call.kind,
        Kind::Reduce | Kind::Broadcast | Kind::Gather | Kind::Scatter
    ) {
        text += &format!(" at root {}", call.root);
    }
    text
}

impl Engine<'_> {
    /// The error for a call that failed its check. All ranks know that it did, and come here.
    #[cold]
    pub(super) fn explain(&mut self, call: &Call) -> Error {
        let reports = match self.reports(call) {
            Ok(reports) => reports,
            Err(error) => return error,
        };
        let groups = Topology::new(&reports);
        let groups = groups
            .nodes()
            .iter()
            .map(|ranks| (name_ranks(ranks), &reports[ranks[0]]));
        let wrong = |(ranks, report): (String, &String)| {
            Some(format!("on {ranks}, {}", report.strip_prefix(INVALID)?))
        };
        let invalid: Vec<String> = groups.clone().filter_map(wrong).collect();
        if !invalid.is_empty() {
            let usual = if call.kind == Kind::Create {
                ErrorKind::Setting
            } else {
                ErrorKind::InvalidInput
            };
            let kind = call.invalid.as_ref().map_or(usual, Error::kind);
            return Error::new(kind, invalid.join("; "));
        }
        let calls: Vec<String> = groups
            .map(|(ranks, report)| format!("{ranks} called {report}"))
            .collect();
        let hint = match calls.len() {
            1 => ", but with different types of that name, or from different builds",
            _ => "",
        };
        Error::new(
            ErrorKind::Mismatch,
            format!("the ranks disagree: {}{hint}", calls.join("; ")),
        )
    }

    fn reports(&mut self, call: &Call) -> Result<Vec<String>> {
        let mut text = describe(call);
        if call.kind == Kind::Create && call.invalid.is_none() {
            text += &format!(" (compression {})", self.link.options.compression);
        }
        text.truncate(text.floor_char_boundary(REPORT));
        let mut mine = [0; REPORT];
        mine[..text.len()].copy_from_slice(text.as_bytes());
        let all = self.share(Kind::Explain, mine, |call| call)?;
        let text = |report: &[u8; REPORT]| {
            String::from_utf8_lossy(report)
                .trim_end_matches('\0')
                .to_owned()
        };
        Ok(all.iter().map(text).collect())
    }
}
