//! Writing docs/performance.md from a report.

use std::fmt::Write;
use std::path::Path;

use alpaka_bench::{Record, Report, Verdict};
use anyhow::Result;

use super::plot;

/// The page is rewritten from this line on. What stands above it is kept.
const MARK: &str = "<!-- `cargo xtask bench --docs` writes everything below. -->";

pub fn write(report: &Report, docs: &Path) -> Result<()> {
    let (file, plots) = (docs.join("performance.md"), docs.join("plots"));
    let old = std::fs::read_to_string(&file).unwrap_or_default();
    let mut page = format!("{}{MARK}\n", old.split(MARK).next().unwrap_or_default());
    if plots.exists() {
        std::fs::remove_dir_all(&plots)?;
    }
    std::fs::create_dir_all(&plots)?;

    page += "\n## The machine\n";
    table(
        &mut page,
        ["what", "measured"],
        report.machine.iter().cloned(),
    )?;
    if !report.absent.is_empty() {
        table(&mut page, ["absent", "why"], report.absent.iter().cloned())?;
    }
    writeln!(
        page,
        "\n## Targets\n\n{} Single cells that meet theirs are not listed here.",
        report.tally()
    )?;
    table(
        &mut page,
        ["outcome", "job", "measured", "target"],
        report.notable().map(Verdict::row),
    )?;

    page += "\n## Plots\n\n";
    let mut groups: Vec<&str> = Vec::new();
    for record in &report.records {
        if !groups.contains(&record.group.as_str()) {
            groups.push(&record.group);
        }
    }
    for group in groups {
        let name = format!("{}.svg", group.replace(|c: char| !c.is_alphanumeric(), "-"));
        let cells: Vec<&Record> = report
            .records
            .iter()
            .filter(|record| record.group == group)
            .collect();
        if plot::draw(group, &cells, &plots.join(&name))? {
            writeln!(page, "![{group}](plots/{name})")?;
        }
    }
    page += "\n## Every cell, worst first\n";
    table(
        &mut page,
        Report::COLUMNS,
        report.worst_first().into_iter().map(Record::row),
    )?;
    Ok(std::fs::write(file, page)?)
}

fn table<const N: usize>(
    page: &mut String,
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    writeln!(page, "\n| {} |\n|{}", heads.join(" | "), " --- |".repeat(N))?;
    for row in rows {
        writeln!(
            page,
            "| {} |",
            row.map(|cell| cell.replace('|', "\\|").replace('\n', " "))
                .join(" | ")
        )?;
    }
    Ok(())
}
