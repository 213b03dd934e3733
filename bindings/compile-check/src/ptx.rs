//! Finding checks in the loops of PTX.

use std::ops::Range;

/// Whether an innermost loop jumps to the report of a failure, which starts by claiming the queue's record with a
/// compare-and-swap.
pub fn has_check_in_inner_loop(ptx: &str) -> bool {
    let lines: Vec<&str> = ptx.lines().map(str::trim).collect();
    let target = |at: usize| {
        let mut words = lines[at]
            .split_whitespace()
            .skip_while(|word| !word.starts_with("bra"));
        let label = words.nth(1)?.trim_end_matches(';');
        lines
            .iter()
            .position(|line| line.strip_suffix(':') == Some(label))
    };
    let is_claim = |line: &&str| line.contains("atom.") && line.contains(".cas.");
    let reports = |start: usize| {
        let mut block = lines[start + 1..]
            .iter()
            .take_while(|line| !line.contains("bra"));
        block.any(is_claim)
    };
    // A jump back from a report is no loop, but the way out of a guard.
    let spans = (0..lines.len()).filter_map(|at| Some(target(at)?..at + 1));
    let is_loop =
        |span: &Range<usize>| !span.is_empty() && !lines[span.clone()].iter().any(is_claim);
    let loops: Vec<_> = spans.filter(is_loop).collect();
    let innermost = loops.iter().filter(|outer| {
        !(loops.iter()).any(|inner| outer.start < inner.start && inner.end <= outer.end)
    });
    (innermost.cloned().flatten()).any(|at| target(at).is_some_and(reports))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_jump_from_the_innermost_loop_counts() {
        let has_check = |outer, inner| {
            let report = "$F:\natom.global.cas.b32 %r1, [%rd1], 0, 1;";
            let loops = format!("$A:\n{outer}\n$B:\n{inner}\n@%p1 bra $B;\n@%p2 bra $A;\nret;");
            super::has_check_in_inner_loop(&format!("{loops}\n{report}"))
        };
        assert!(has_check("", "@%p3 bra $F;"));
        assert!(!has_check("@%p3 bra $F;", ""));
    }
}
