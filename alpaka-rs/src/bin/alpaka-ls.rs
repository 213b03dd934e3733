//! Lists each API's devices with their hardware traits, or says why it has none.
//!
//! It shares the library's dependencies, so it does without a parser and a serialiser.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::process::ExitCode;

use alpaka::{AnyApi, Api, Device, Result};

const USAGE: &str = "\
Lists each API's devices with their hardware traits, or says why it has none.

Usage: alpaka-ls [--json]

  --json      print JSON
  -h, --help  print this text
";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let listing = match &arguments[..] {
        [] => text(),
        [flag] if flag == "--json" => json(),
        [flag] if flag == "-h" || flag == "--help" => Ok(USAGE.to_owned()),
        _ => {
            eprint!("error: unexpected arguments {arguments:?}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    let failure = match listing.map(|listing| std::io::stdout().write_all(listing.as_bytes())) {
        Err(error) => error.to_string(),
        Ok(Err(error)) if error.kind() != std::io::ErrorKind::BrokenPipe => error.to_string(),
        Ok(_) => return ExitCode::SUCCESS,
    };
    eprintln!("error: {failure}");
    ExitCode::FAILURE
}

enum Value {
    Text(String),
    /// A number or a boolean, which reads the same in JSON.
    Plain(String),
}

fn properties(device: Device) -> Vec<(&'static str, Value)> {
    let text = |value: &dyn fmt::Display| Value::Text(value.to_string());
    let plain = |value: &dyn fmt::Display| Value::Plain(value.to_string());
    let traits = device.traits();
    let mapping = format!("{:?}", traits.index_mapping).to_lowercase();
    let mut rows = vec![
        ("kind", text(&device.kind())),
        ("compute_units", plain(&device.compute_units())),
        ("warp_size", plain(&device.warp_size())),
        ("simd_bytes", plain(&traits.simd_bytes)),
        ("simd_width_f32", plain(&traits.simd_width::<f32>())),
        ("pipelines", plain(&traits.pipelines)),
        ("cacheline", plain(&traits.cacheline)),
        (
            "max_threads_per_block",
            plain(&traits.max_threads_per_block),
        ),
        ("index_mapping", text(&mapping)),
        ("has_f64", plain(&device.has_f64())),
    ];
    rows.extend(
        traits
            .max_alignment
            .map(|bytes| ("max_alignment", plain(&bytes))),
    );
    if let Some(info) = device.info() {
        rows.extend([
            ("architecture", text(&info.architecture)),
            ("driver_version", text(&info.driver_version)),
            ("memory_bytes", plain(&info.memory_bytes)),
            (
                "shared_bytes_per_block",
                plain(&info.shared_bytes_per_block),
            ),
            ("has_unified_memory", plain(&info.has_unified_memory)),
        ]);
        rows.extend(
            info.cannot_compile
                .iter()
                .map(|why| ("cannot_compile", text(why))),
        );
    }
    rows
}

/// The device that a program would get. A bad setting is an error; a missing device is news.
fn chosen() -> Result<Result<Device>> {
    match Device::from_env() {
        Err(error) if error.kind() == alpaka::ErrorKind::Setting => Err(error),
        chosen => Ok(chosen),
    }
}

fn text() -> Result<String> {
    let chosen = chosen()?;
    let mut lines = Vec::new();
    for api in AnyApi::ALL {
        match api.devices() {
            Err(reason) => lines.push(format!("{api}: no device: {reason}")),
            Ok(devices) => {
                lines.push(format!("{api}:"));
                for &device in devices {
                    lines.push(format!("  {device}"));
                    for (name, Value::Text(value) | Value::Plain(value)) in properties(device) {
                        lines.push(format!("    {:24}{value}", name.replace('_', " ")));
                    }
                }
            }
        }
    }
    lines.push(match chosen {
        Ok(device) => format!("\nPrograms run on {device}.\n"),
        Err(reason) => format!("\nPrograms have no device: {reason}\n"),
    });
    Ok(lines.join("\n"))
}

fn json() -> Result<String> {
    let chosen = chosen()?.ok();
    let describe = |&device: &Device| {
        let mut fields = vec![
            format!("\"index\": {}", device.index()),
            format!("\"name\": {}", Quoted(device.name())),
            format!("\"chosen\": {}", chosen == Some(device)),
        ];
        fields.extend(properties(device).iter().map(|(name, value)| match value {
            Value::Text(text) => format!("\"{name}\": {}", Quoted(text)),
            Value::Plain(plain) => format!("\"{name}\": {plain}"),
        }));
        format!("\n    {{{}}}", fields.join(", "))
    };
    let apis = AnyApi::ALL.map(|api| {
        let (devices, reason) = match api.devices() {
            Ok(devices) => (devices, "null".to_owned()),
            Err(reason) => (&[][..], Quoted(&reason.to_string()).to_string()),
        };
        let (name, devices) = (api.name(), devices.iter().map(describe).collect::<Vec<_>>());
        let devices = devices.join(",");
        format!("  {{\"api\": \"{name}\", \"reason\": {reason}, \"devices\": [{devices}]}}")
    });
    Ok(format!("[\n{}\n]\n", apis.join(",\n")))
}

/// Displays as a JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' | '\0'..' ' => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}
