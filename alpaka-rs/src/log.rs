//! Diagnostics, as `tracing` events.
//!
//! A program with a `tracing` subscriber of its own gets them there. Any other program gets
//! warnings on standard error, and more or less with `ALPAKA_LOG` or [`set_level`].

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::sync::{Once, OnceLock, RwLock};

pub use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata, field::Field, span};

use crate::sync::{read, write};
use crate::{Result, settings};

const LEVELS: [(&str, LevelFilter); 6] = [
    ("off", LevelFilter::OFF),
    ("error", LevelFilter::ERROR),
    ("warn", LevelFilter::WARN),
    ("info", LevelFilter::INFO),
    ("debug", LevelFilter::DEBUG),
    ("trace", LevelFilter::TRACE),
];

static LEVEL: RwLock<Option<LevelFilter>> = RwLock::new(None);

/// Prints events up to `level` on standard error, whatever `ALPAKA_LOG` says.
///
/// This takes `tracing`'s global subscriber, unless the program has already set one.
pub fn set_level(level: LevelFilter) {
    static INSTALL: Once = Once::new();
    *write(&LEVEL) = Some(level);
    INSTALL.call_once(|| drop(tracing::subscriber::set_global_default(Stderr)));
    tracing::callsite::rebuild_interest_cache();
}

/// Applies `ALPAKA_LOG`, once. Looking for a device calls this.
pub fn init() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    let apply = || {
        if read(&LEVEL).is_none()
            && let Some(level) = settings::choice("ALPAKA_LOG", &LEVELS)?
        {
            set_level(level);
        }
        Ok(())
    };
    OUTCOME.get_or_init(apply).clone()
}

/// Logs a warning that is seen even where nobody has set up logging.
///
/// The global subscriber is left free by default, so `tracing::warn!` alone would go nowhere.
pub fn warn(message: impl fmt::Display) {
    if tracing::dispatcher::has_been_set() {
        tracing::warn!("{message}");
    } else {
        print(Level::WARN, &format!(" {message}"));
    }
}

/// One write a line, so that the lines of several ranks do not mix.
fn print(level: Level, text: &str) {
    let line = format!("[alpaka {level} pid {}]{text}\n", std::process::id());
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Stands in for `tracing-subscriber`, which every downstream build would have to compile.
struct Stderr;

impl tracing::Subscriber for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
            && metadata.target().starts_with("alpaka")
            && read(&LEVEL).is_some_and(|level| *metadata.level() <= level)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        *read(&LEVEL)
    }

    fn event(&self, event: &tracing::Event<'_>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, " {value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        print(*event.metadata().level(), &text);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
