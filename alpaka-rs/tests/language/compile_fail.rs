//! Races, unsupported Rust and newcomers' mistakes do not compile, and the messages say what to do.

#[test]
fn mistakes_are_refused_at_the_users_line() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
