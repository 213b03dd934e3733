//! The manual keeps up with the code.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each file under `folder` with this extension, and its text.
fn files(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && name != "target" && !name.starts_with('.') {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|own| own == extension) {
            let text = fs::read_to_string(&path).unwrap();
            found.push((path, text));
        }
    }
    found
}

/// Code without its layout, and without the marks of a doc comment.
fn squeezed(code: &str) -> String {
    let lines = code.lines().map(|line| {
        line.trim()
            .trim_start_matches("///")
            .trim_start_matches("//!")
    });
    lines.flat_map(str::split_whitespace).collect()
}

#[test]
fn code_in_the_manual_is_quoted_from_compiled_files() {
    let sources: String = files(root(), "rs")
        .iter()
        .map(|(_, code)| squeezed(code))
        .collect();
    let mut stale = Vec::new();
    for (page, text) in files(&root().join("docs"), "md") {
        let name = page.file_name().unwrap().display();
        if sources.contains(&format!("docs/{name}\")]")) {
            // The whole page is a doctest.
            continue;
        }
        let blocks = text.split("```rust").skip(1);
        let parts = blocks.flat_map(|rest| rest.split("```").next().unwrap().split("\n\n"));
        let missing = parts.filter(|part| !sources.contains(&squeezed(part)));
        stale.extend(missing.map(|part| format!("{}:\n{part}", page.display())));
    }
    assert!(
        stale.is_empty(),
        "no source has these:\n{}",
        stale.join("\n\n")
    );
}

#[test]
fn links_lead_to_files() {
    let mut broken = Vec::new();
    for (page, text) in files(root(), "md") {
        let prose = text
            .split("```")
            .step_by(2)
            .flat_map(|part| part.split("](").skip(1));
        for target in prose.map(|rest| rest.split([')', '#']).next().unwrap()) {
            if !target.contains("://") && !page.with_file_name(target).exists() {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_setting_is_listed() {
    let page = fs::read_to_string(root().join("docs/settings.md")).unwrap();
    for folder in [
        "alpaka-rs/src",
        "kernels/src",
        "collectives/src",
        "collectives/preload/src",
    ] {
        for (file, code) in files(&root().join(folder), "rs") {
            for rest in code.split("\"ALPAKA_").skip(1) {
                let name = rest
                    .split(|c: char| !c.is_ascii_uppercase() && c != '_')
                    .next()
                    .unwrap();
                assert!(
                    page.contains(&format!("`ALPAKA_{name}`")),
                    "ALPAKA_{name} in {}",
                    file.display()
                );
            }
        }
    }
}
