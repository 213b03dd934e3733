//! Generates random programs over every primitive type. `CORPUS_SEED` picks another set.

use std::fmt::Write;

const KERNELS: usize = 6;
const PROGRAMS_PER_KERNEL: usize = 5;
const STATEMENTS: usize = 7;

const INTEGERS: [&str; 8] = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"];
const FLOATS: [&str; 2] = ["f32", "f64"];

/// Writes statements over a variable `s`, which has a field named after each type.
struct Generator {
    random: fastrand::Rng,
    /// The number of loops around the present statement.
    loops: usize,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn number_type(&mut self) -> &'static str {
        if self.random.u8(..3) == 0 {
            self.pick(&FLOATS)
        } else {
            self.pick(&INTEGERS)
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        match self.random.u8(..8) {
            0 if FLOATS.contains(&ty) => {
                format!(
                    "{ty}::{}",
                    self.pick(&["MAX", "MIN_POSITIVE", "EPSILON", "NAN", "NEG_INFINITY"])
                )
            }
            0 => format!("{ty}::{}", self.pick(&["MIN", "MAX"])),
            1 if FLOATS.contains(&ty) => format!(
                "{}{ty}",
                self.pick(&["0.0", "0.1", "1.0", "2.5", "1e-40", "3e9"])
            ),
            1 => format!("{}{ty}", self.pick(&["0", "1", "2", "7", "33", "127"])),
            2 if self.loops > 0 => format!("(i{} as {ty})", self.random.usize(..self.loops)),
            _ => format!("s.{ty}"),
        }
    }

    fn number(&mut self, ty: &str, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let (a, other) = (self.number(ty, depth - 1), self.number_type());
        match self.random.u8(..12) {
            0 | 1 => format!("({} as {ty})", self.number(other, depth - 1)),
            2 => format!(
                "(if {} {{ {a} }} else {{ {} }})",
                self.condition(depth - 1),
                self.number(ty, depth - 1)
            ),
            3 if !ty.starts_with('u') => format!("(-{a})"),
            4 if FLOATS.contains(&ty) => {
                format!(
                    "{a}.{}()",
                    self.pick(&["abs", "sqrt", "floor", "ceil", "round", "trunc", "fract"])
                )
            }
            5 if FLOATS.contains(&ty) => {
                format!("{a}.mul_add({}, {})", self.leaf(ty), self.leaf(ty))
            }
            _ if FLOATS.contains(&ty) => {
                format!(
                    "({a} {} {})",
                    self.pick(&["+", "-", "*", "*", "/", "%"]),
                    self.number(ty, depth - 1)
                )
            }
            4 => format!(
                "({a}.{}() as {ty})",
                self.pick(&["count_ones", "leading_zeros", "trailing_zeros"])
            ),
            5 => {
                let method = self.pick(&["min", "max", "saturating_add", "saturating_sub"]);
                format!("{a}.{method}({})", self.number(ty, depth - 1))
            }
            // An even divisor with a bit set is neither 0 nor -1.
            6 => format!(
                "({a} {} ({} & !1 | 2))",
                self.pick(&["/", "%"]),
                self.number(ty, depth - 1)
            ),
            7 => {
                let by = self.pick(&INTEGERS);
                format!(
                    "({a} {} {})",
                    self.pick(&["<<", ">>"]),
                    self.number(by, depth - 1)
                )
            }
            8 => format!("(!{a} ^ {} as {ty})", self.condition(depth - 1)),
            _ => format!(
                "({a} {} {})",
                self.pick(&["+", "-", "*", "&", "|", "^"]),
                self.number(ty, depth - 1)
            ),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        if depth > 0 && self.random.bool() {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            return format!("({a} {} !{b})", self.pick(&["&&", "||", "^", "=="]));
        }
        let (ty, op) = (
            self.number_type(),
            self.pick(&["<", "<=", ">", ">=", "==", "!="]),
        );
        format!(
            "({} {op} {})",
            self.number(ty, depth),
            self.number(ty, depth)
        )
    }

    fn block(&mut self, statements: usize, depth: usize) -> String {
        let statements: Vec<String> = (0..statements).map(|_| self.statement(depth)).collect();
        format!("{{ {} }}", statements.join("\n"))
    }

    fn loop_body(&mut self, depth: usize) -> String {
        self.loops += 1;
        let body = self.block(2, depth - 1);
        self.loops -= 1;
        body
    }

    fn statement(&mut self, depth: usize) -> String {
        let (ty, id) = (self.number_type(), self.loops);
        match self.random.u8(..if depth == 0 { 5 } else { 10 }) {
            0 if self.loops > 0 => {
                let (jump, target) = (
                    self.pick(&["break", "continue"]),
                    self.random.usize(..self.loops),
                );
                format!("if {} {{ {jump} 'l{target}; }}", self.condition(0))
            }
            1 if depth == 0 => format!("if {} {{ return s; }}", self.condition(0)),
            0..=2 => format!("s.{ty} = {};", self.number(ty, 3)),
            3 | 4 => format!(
                "s.{ty} {}= {};",
                self.pick(&["+", "-", "*"]),
                self.number(ty, 2)
            ),
            5 | 6 => {
                let (then, otherwise) = (self.block(1, depth - 1), self.block(1, depth - 1));
                format!("if {} {then} else {otherwise}", self.condition(1))
            }
            7 => format!(
                "'l{id}: for i{id} in 0..{} % 5 {}",
                self.number("u8", 1),
                self.loop_body(depth)
            ),
            8 => format!(
                "let mut n{id} = 4; 'l{id}: while n{id} > 0 && {} {{ n{id} -= 1; let i{id} = n{id}; {} }}",
                self.condition(0),
                self.loop_body(depth)
            ),
            _ => {
                let [a, b, c] = [(); 3].map(|()| self.block(1, depth - 1));
                let (value, guard) = (self.number("i8", 1), self.condition(0));
                format!(
                    "match {value} {{ 0 | 1 | -128 => {a} -100..=20 if {guard} => {b} _ => {c} }}"
                )
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=CORPUS_SEED");
    let seed = std::env::var("CORPUS_SEED").map_or(Ok(2027), |seed| seed.trim().parse())?;
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        loops: 0,
    };
    let mut source = String::new();
    for kernel in 0..KERNELS {
        let names = (0..PROGRAMS_PER_KERNEL).map(|program| format!("program_{kernel}_{program}"));
        let names: Vec<String> = names.collect();
        for name in &names {
            let body = generator.block(STATEMENTS, 2);
            writeln!(
                source,
                "#[device] fn {name}(mut s: State) -> State {{ {body} s }}"
            )?;
        }
        let calls = names.join("(s), ");
        writeln!(
            source,
            "pub fn kernel_{kernel}(queue: &Queue) -> alpaka::Result<()> {{"
        )?;
        writeln!(
            source,
            "    compare(queue, closure!(|s: State| [{calls}(s)]))\n}}"
        )?;
    }
    let tests: Vec<String> = (0..KERNELS)
        .map(|kernel| format!("kernel_{kernel}"))
        .collect();
    writeln!(
        source,
        "alpaka_testkit::conformance!(devices: {});",
        tests.join(", ")
    )?;
    Ok(std::fs::write(
        format!("{}/corpus.rs", std::env::var("OUT_DIR")?),
        source,
    )?)
}
