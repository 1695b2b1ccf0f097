//! `cudafault try`: builds a program or takes a command, runs it as its author would, and says what failed where.

mod allocations;
mod building;
mod catalogue;
mod echoes;
mod experiment;
mod extract;
mod fault;
mod further_runs;
mod growth;
mod guarded;
mod hangs;
mod input;
pub mod job;
pub mod junit;
pub mod known;
mod live;
mod locator;
pub mod markdown;
mod on_target;
mod outcome;
mod parameter_names;
pub mod problems;
pub mod ranks;
pub mod render;
pub mod report;
pub mod save;
mod standing;
pub mod under_pytest;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::check::suite::Suite;
use crate::exec::{Consent, Engine, Target};
use crate::machine::gpu::Launcher;
use crate::machine::{Cache, GpuChoice, GpuMode, Station, ToolkitChoice};
use crate::model::case::{CaseId, SanitizerTool};
use crate::observe::Guard;
use crate::program::Programs;
use crate::sys::error::{Error, Result};
use crate::sys::threads;
use catalogue::Matcher;
use experiment::Trying;
pub use extract::Extract;
use extract::Extractor;
pub use input::Input;
use known::KnownFindings;
pub use report::{Attempt, TryReport};
use under_pytest::UnderPytest;

/// In seconds, for a program that we build.
const DEFAULT_TIMEOUT: u64 = 60;
/// In seconds: half of the time after which PyTorch gives a collective up.
pub const DEFAULT_HANG_AFTER: u64 = 300;

/// How the program is run, and where it is saved.
#[derive(Default)]
pub struct TrySettings {
    pub variables: BTreeMap<String, String>,
    /// In seconds.
    pub timeout: Option<u64>,
    /// The seconds after which a wait is told of.
    pub hang_after: u64,
    pub known: KnownFindings,
    /// Set where the pytest plug-in judges each test by itself.
    pub under_pytest: Option<UnderPytest>,
    pub stdin: Option<PathBuf>,
    /// A report goes to stdout, so a command's output must not.
    pub stdout_is_taken: bool,
    /// A JSON or Markdown report is written, and those quote the program's output.
    pub writes_report: bool,
    pub no_dump: bool,
    pub keep_dumps: Option<PathBuf>,
    pub fail_allocations: bool,
    pub guard: Option<Guard>,
    pub extract: Option<Extract>,
    pub repeat: u32,
    pub sanitize: Option<SanitizerTool>,
    pub save: Option<CaseId>,
    pub suite: Option<PathBuf>,
    pub allow_busy: bool,
    pub toolkits: ToolkitChoice,
    pub gpus: GpuChoice,
}

/// Tries the program under each driver and toolkit, on each card, and hands over each attempt.
pub fn try_everywhere(
    input: &Input,
    settings: &TrySettings,
    finished: &mut dyn FnMut(Attempt),
) -> Result<()> {
    let cache = Cache::open()?;
    let (stations, suite) = threads::beside(
        || Station::all(&settings.gpus, GpuMode::Auto, 1, &Launcher::default()),
        Suite::embedded,
    );
    let stations = stations?;
    let consent = Consent {
        device_faults: settings.fail_allocations
            || settings.guard.is_some()
            || settings.extract.is_some(),
        busy_card: settings.allow_busy,
    };
    let engine = Arc::new(Engine::new(consent, cache.clone(), settings.toolkits.offline));
    let extractor = Extractor::for_settings(settings, &engine, &cache, &stations.usable)?;
    let matcher = Matcher::new(suite?, input);
    let mut failures = stations.failures;
    let mut toolkits = vec![None];
    if !input.is_command() {
        let found = Programs::compiled(
            &settings.toolkits,
            &cache,
            &Station::surroundings(&stations.usable),
        )?;
        failures.extend(found.failures);
        toolkits = found.usable.into_iter().map(|programs| Some(Arc::new(programs))).collect();
    }
    for programs in toolkits {
        for station in stations.usable.iter().take_while(|_| engine.check_running().is_ok()) {
            let target = &Target::new(engine.clone(), station.clone(), programs.clone())?;
            let mut attempt = Attempt::on(target);
            let trying = Trying { input, settings, target };
            let ended = match &extractor {
                Some(extractor) => extractor.run(&trying, &mut attempt),
                None => trying.run(&mut attempt),
            };
            let ended = ended.and(trying.account_for_further_runs(&mut attempt));
            // What a program did is worth showing even if the card then fails its health check.
            if ended.is_ok() || !attempt.outcomes.is_empty() {
                attempt.is_incomplete |= ended.is_err();
                attempt.outcomes.iter_mut().for_each(|outcome| settings.known.apply(outcome));
                attempt.failed = attempt.has_failure() || attempt.is_inconclusive();
                matcher.advise(&mut attempt);
                finished(attempt);
            }
            failures.extend(ended.err());
        }
    }
    Error::together(failures.into_iter().chain(engine.check_running().err())).map_or(Ok(()), Err)
}
