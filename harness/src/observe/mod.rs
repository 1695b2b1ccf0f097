//! The instruments that watch a program from outside, and what they gather.

pub mod addresses;
mod driver_log;
pub mod dump;
mod evidence;
mod guarding;
pub mod normalize;
pub mod recorder;
mod sanitizer;
pub mod so_far;
pub mod source_lines;
pub mod survey;
pub mod symbols;
pub mod test_function;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::machine::Station;
use crate::model::skip::Skip;
use crate::program::{LinkedIn, Programs};
use crate::sys::error::Result;
pub use driver_log::DriverLog;
pub use dump::CoreDump;
pub use evidence::{Evidence, Gap, LoaderRefusal};
pub use recorder::{Guard, Recorder};
pub use sanitizer::Sanitizer;
pub use test_function::TestFunction;

/// One way of watching a program. The engine calls these in order.
pub trait Instrument: Send + Sync {
    /// Why it cannot work here, if it cannot.
    fn why_not(&self, _station: &Station, _programs: Option<&Programs>) -> Option<Skip> {
        None
    }

    /// What it links into a program that is built from sources.
    fn linked_in(&self) -> Option<&'static dyn LinkedIn> {
        None
    }

    fn attach(&self, launch: &mut Launch) -> Result<()>;

    /// Whether it has anything to do [`while_running`](Self::while_running).
    fn looks_on(&self) -> bool {
        false
    }

    /// Runs on a thread of its own. `pause` waits that long, and says whether the program still runs.
    fn while_running(&self, _channel: &Path, _pause: &dyn Fn(Duration) -> bool) {}

    /// The program is about to be stopped. The last instrument is asked first.
    fn at_time_limit(&self, _channel: &Path) {}

    /// Whether an attended command that has ended by itself is to start again, within the same run.
    fn starts_again(&self, _channel: &Path) -> bool {
        false
    }

    /// Reads what it left in `channel`. Having seen nothing is a [`Gap`], never a clean run.
    fn collect(&self, channel: &Path, into: &mut Evidence) -> std::result::Result<(), Gap>;
}

/// A process that is about to start, as far as an instrument may change it.
pub struct Launch<'a> {
    /// The executable, and then its arguments.
    pub words: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
    pub time_limit: Duration,
    /// A folder for the instruments' files, which is removed once they are collected.
    pub channel: &'a Path,
    pub programs: Option<&'a Programs>,
    /// The library that the program would load under a name.
    pub find_library: &'a dyn Fn(&str) -> Option<PathBuf>,
    /// The value that a variable would have for the program.
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// A folder to search for libraries before all others.
    pub first_on_path: Option<PathBuf>,
    pub lookout: Option<recorder::lookout::Lookout>,
}
