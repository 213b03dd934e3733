//! Prints the size, time, bandwidth and correctness of any collective, type, operator and device.

mod arguments;
mod measure;
mod types;

use std::io::Write as _;
use std::process::ExitCode;

use alpaka::{Error, ErrorKind, Result};
use alpaka_collectives::prelude::*;

use self::arguments::{Arguments, Collective, Format, Mode, USAGE};
use self::measure::{Case, Measurement};

fn main() -> ExitCode {
    let outcome = Arguments::parse().and_then(|arguments| match arguments {
        Some(arguments) => Communicator::run_anywhere(2, |world| run(&world, &arguments)),
        None => print(USAGE.trim_end()),
    });
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print(line: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{line}")
        .map_err(|error| Error::invalid_input(format!("cannot print: {error}")))
}

fn run(world: &Communicator, arguments: &Arguments) -> Result<()> {
    let Arguments {
        collectives,
        modes,
        root,
        iterations,
        format,
        ..
    } = arguments;
    let choose = |name: &String| types::choose_type(name, arguments.operator.as_deref());
    let choices = arguments
        .types
        .iter()
        .map(choose)
        .collect::<Result<Vec<_>>>()?;
    let device = arguments
        .device
        .as_deref()
        .map(Device::request)
        .transpose()?;
    let queue = device.map(Device::queue).transpose()?;
    let any_mode = |wanted: &[Mode]| modes.iter().any(|mode| wanted.contains(mode));
    if any_mode(&[Mode::InPlace, Mode::NonBlocking]) && collectives != &[Collective::Allreduce] {
        return Err(Error::invalid_input(
            "the modes in_place and non_blocking are for allreduce alone",
        ));
    }
    if any_mode(&[Mode::Misaligned, Mode::Allocated, Mode::NonBlocking]) && queue.is_some() {
        return Err(Error::invalid_input(
            "the modes misaligned, allocated and non_blocking take no --device",
        ));
    }
    let show = |line: String| {
        if world.rank() == 0 {
            print(&line)
        } else {
            Ok(())
        }
    };
    if *format == Format::Table {
        let place = device.map_or("host memory".to_owned(), |device| device.to_string());
        let (ranks, nodes, transport) = (world.size(), world.nodes().len(), world.transport());
        show(format!(
            "# {ranks} ranks on {nodes} node(s) over {transport}, with buffers on {place}"
        ))?;
        show(row([
            "# collective",
            "type",
            "operator",
            "mode",
            "bytes",
            "count",
            "time (us)",
            "alg GB/s",
            "bus GB/s",
            "wrong",
        ]
        .map(String::from)))?;
    }

    let mut wrong = 0;
    for &collective in collectives {
        let sizes = if collective == Collective::Barrier {
            &[0][..]
        } else {
            &arguments.sizes
        };
        for &bytes in sizes {
            for ((element, choice), &mode) in arguments
                .types
                .iter()
                .zip(&choices)
                .flat_map(|pair| modes.iter().map(move |mode| (pair, mode)))
            {
                let case = Case {
                    world,
                    queue: queue.as_ref(),
                    collective,
                    mode,
                    bytes,
                    root: *root,
                    iterations: *iterations,
                };
                let measured = (choice.measure)(&case)?;
                show(describe(
                    *format,
                    &case,
                    [element, choice.operator],
                    &measured,
                ))?;
                wrong += measured.wrong;
            }
        }
    }
    if wrong > 0 {
        return Err(Error::new(
            ErrorKind::Communication,
            format!("{wrong} elements were wrong"),
        ));
    }
    Ok(())
}

fn row([collective, element, operator, mode, numbers @ ..]: [String; 10]) -> String {
    let numbers: String = numbers
        .iter()
        .map(|number| format!(" {number:>10}"))
        .collect();
    format!("{collective:<14} {element:<7} {operator:<8} {mode:<12}{numbers}")
}

fn describe(
    format: Format,
    case: &Case,
    [element, operator]: [&str; 2],
    measured: &Measurement,
) -> String {
    let Measurement {
        count,
        bytes,
        seconds,
        wrong,
    } = *measured;
    let (collective, mode, ranks) = (case.collective.name(), case.mode.name(), case.world.size());
    let others = (ranks - 1) as f64 / ranks as f64;
    let algorithm = bytes as f64 / seconds.max(1e-9) / 1e9;
    let bus = algorithm
        * match case.collective {
            Collective::Allreduce => 2.0 * others,
            _ if case.most_blocks() == ranks => others,
            _ => 1.0,
        };
    let micros = seconds * 1e6;
    match format {
        Format::Seconds => format!("{collective} {element} {mode} {} {seconds:e}", case.bytes),
        Format::Json => format!(
            r#"{{"collective":"{collective}","type":"{element}","operator":"{operator}","mode":"{mode}","ranks":{ranks},"bytes":{bytes},"count":{count},"microseconds":{micros},"algorithm_gb_per_s":{algorithm},"bus_gb_per_s":{bus},"wrong":{wrong}}}"#
        ),
        Format::Table => {
            let [collective, element, operator, mode] =
                [collective, element, operator, mode].map(String::from);
            let [bytes, count, wrong] = [bytes, count, wrong].map(|number| number.to_string());
            let [micros, algorithm, bus] =
                [micros, algorithm, bus].map(|number| format!("{number:.3}"));
            row([
                collective, element, operator, mode, bytes, count, micros, algorithm, bus, wrong,
            ])
        }
    }
}
