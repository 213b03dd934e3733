//! The types and operators that can be named on the command line.

use alpaka::Result;
use alpaka::ops::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor, MaxLoc, MinLoc};
use alpaka_collectives::prelude::*;

use crate::arguments::{Collective, choose};
use crate::measure::{Case, Measurement, Subject};

type Measure = dyn Fn(&Case) -> Result<Measurement>;

/// What `--type` and `--operator` come to.
pub struct Choice {
    pub operator: &'static str,
    pub measure: Box<Measure>,
}

fn subject<T: Element, O: Operator<T::Accumulator> + Default>(
    value: fn(u8, usize) -> T,
) -> Subject<T> {
    Subject {
        value,
        fold: |values| {
            let operator = O::default();
            let total = values
                .iter()
                .map(|value| value.widen())
                .reduce(|a, b| operator.combine(a, b));
            T::narrow(operator.finish(total.unwrap_or(operator.identity()), values.len()))
        },
        reduce: |case, send, receive| match (case.collective, send) {
            (Collective::Reduce, Some(send)) => {
                case.world.reduce(send, receive, O::default(), case.root)
            }
            (Collective::ReduceScatter, Some(send)) => {
                case.world.reduce_scatter(send, receive, O::default())
            }
            (Collective::InclusiveScan, Some(send)) => {
                case.world.inclusive_scan(send, receive, O::default())
            }
            (Collective::ExclusiveScan, Some(send)) => {
                case.world.exclusive_scan(send, receive, O::default())
            }
            (_, Some(send)) => case.world.allreduce(send, receive, O::default()),
            (_, None) => case.world.allreduce_in_place(receive, O::default()),
        },
        start_and_wait: |world, data| world.start_allreduce(data, O::default()).wait(),
    }
}

fn pick<T: Element + PartialEq>(
    wanted: Option<&str>,
    element: &str,
    operators: &[(&'static str, Subject<T>)],
) -> Result<Choice> {
    let named: Vec<_> = operators
        .iter()
        .map(|&(name, subject)| (name, (name, subject)))
        .collect();
    let (operator, subject) = choose(
        &format!("the operator for {element}"),
        wanted.unwrap_or(named[0].0),
        &named,
    )?;
    Ok(Choice {
        operator,
        measure: Box::new(move |case| subject.measure(case)),
    })
}

/// Each row has type names and types, how to make one from a small number and a rank, and operators.
macro_rules! table {
    ($([$($name:literal $type:ty),*] $value:expr, $operators:tt;)*) => {
        pub fn choose_type(element: &str, operator: Option<&str>) -> Result<Choice> {
            type Row = fn(Option<&str>) -> Result<Choice>;
            let rows: &[(&str, Row)] = &[$($(($name, |wanted| table!(@row wanted $name $type, $value, $operators)),)*)*];
            choose("--type", element, rows)?(operator)
        }
    };
    (@row $wanted:ident $name:literal $type:ty, $value:expr, [$($word:literal $operator:ty),*]) => {
        pick($wanted, $name, &[$(($word, subject::<$type, $operator>($value))),*])
    };
}

table! {
    ["u8" u8, "u16" u16, "u32" u32, "u64" u64, "i8" i8, "i16" i16, "i32" i32, "i64" i64] |value, _| value.to(),
        ["sum" Sum, "product" Product, "min" Min, "max" Max, "and" LogicalAnd, "or" LogicalOr, "xor" LogicalXor,
        "bitand" BitAnd, "bitor" BitOr, "bitxor" BitXor];
    ["f16" f16, "bf16" bf16, "f32" f32, "f64" f64] |value, _| value.to(),
        ["sum" Sum, "product" Product, "min" Min, "max" Max, "mean" Mean];
    ["c32" Complex<f32>, "c64" Complex<f64>] |value, _| Complex::new((value % 2).to(), (value / 2).to()),
        ["sum" Sum, "product" Product, "mean" Mean];
    ["bool" bool] |value, _| value == 1, ["and" LogicalAnd, "or" LogicalOr, "xor" LogicalXor];
    ["f32_loc" Loc<f32, i32>, "f64_loc" Loc<f64, i32>] |value, rank| Loc { value: value.to(), index: rank as i32 },
        ["minloc" MinLoc, "maxloc" MaxLoc];
}
