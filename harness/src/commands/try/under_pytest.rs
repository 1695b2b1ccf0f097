//! Serves the pytest plug-in: answers for each test while the run goes on, starts pytest again when
//! it dies in one, and keeps from the run's own report what a test has answered for.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::job::Job;
use super::known::KnownFindings;
use super::problems::Problem;
use super::render;
use super::report::{Known, Outcome};
use crate::model::verdict::SourceLine;
use crate::observe::recorder::reader::ProcessRecord;
use crate::observe::recorder::record::Event;
use crate::observe::recorder::trace;
use crate::observe::so_far::SoFar;
use crate::observe::source_lines::SourceLines;
use crate::observe::{Evidence, Gap, Instrument, Launch};
use crate::output::style::without_colour;
use crate::sys::error::{AtPath, Result};
use crate::sys::lock::guard;
use crate::sys::{files, folders, secrets};

/// A folder with an empty file for each process whose fault a test has met, and for each entry of
/// the known findings that a test has matched.
const ANSWERED: &str = "answered";
const FAULT: &str = "fault-";
const ENTRY: &str = "entry-";
/// The plug-in keeps this file from a process's first new test to the end of its session.
const UNFINISHED: &str = "unfinished";
/// That file's name for the next process, which finds its further options in it.
const RESUMED: &str = "resumed";

/// What was found under one mark.
#[derive(Serialize)]
pub struct Stretch {
    /// The findings that are not known ones, as text for people.
    report: String,
    /// A kernel faulted, and that is not a known finding.
    has_faulted: bool,
    /// The process whose call first returned the fault's error, and the lines of that call.
    told: Option<(u32, Vec<SourceLine>)>,
    has_leaked: bool,
    known: Vec<Known>,
}

pub fn judge(channel: &Path, mark: u64, known: &KnownFindings) -> Result<Stretch> {
    let folder = PathBuf::from(Job::read(channel)?.started_in);
    let so_far = SoFar { channel };
    let evidence = so_far.evidence(so_far.under_mark(mark));
    let lines = SourceLines::new(&folder, None);
    let mut outcome = Outcome::of(&evidence, &lines);
    let has_faulted = outcome.has_faulted || outcome.fault.is_some();
    known.apply(&mut outcome);
    let answered = channel.join(ANSWERED);
    // The test's other processes may outlive it, and fault later.
    let has_own_fault = |process: &ProcessRecord| {
        let alone = Outcome::of(&so_far.evidence(vec![process.clone()]), &lines);
        alone.has_faulted || alone.fault.is_some()
    };
    let faulted = evidence.processes.iter().filter(|process| has_faulted && has_own_fault(process));
    let faults = faulted.map(|process| format!("{FAULT}{}", process.pid));
    for name in faults.chain(outcome.known.iter().map(|known| format!("{ENTRY}{}", known.entry))) {
        fs::write(answered.join(name), "").writing(&answered)?;
    }
    let told = outcome.failures.iter().find(|failed| failed.what.is_sticky());
    let has_leaked = outcome.problems().any(|problem| matches!(problem, Problem::Leak(_)));
    let has_news =
        has_faulted || outcome.problems().next().is_some() || !outcome.handled.is_empty();
    let report = if has_news { render::findings(&outcome) } else { String::new() };
    Ok(Stretch {
        report: secrets::mask(&without_colour(&report)).into(),
        has_faulted: has_faulted && outcome.failed,
        told: told.and_then(|failed| Some((failed.process.as_ref()?.pid, failed.stack.clone()))),
        has_leaked,
        known: outcome.known,
    })
}

/// Comes after the recorder, and leaves of its evidence only gaps and the faults that no test has met.
#[derive(Clone, Default)]
pub struct UnderPytest {
    /// The entries of the file of known findings that tests have matched.
    pub matched: Arc<Mutex<HashSet<usize>>>,
}

fn leave_only_faults(process: &mut ProcessRecord, is_answered: bool) {
    for site in &mut process.sites {
        let stays = !is_answered && site.failure.as_ref().is_some_and(|failed| failed.is_sticky());
        if matches!(site.event, Event::Failed(_) | Event::Crashed(_) | Event::Made) && !stays {
            (site.event, site.failure) = (Event::Waited, None);
        }
    }
    if is_answered {
        (process.probes, process.stray_writes) = Default::default();
        (process.is_unsettled, process.is_unproven) = (false, false);
    }
}

impl Instrument for UnderPytest {
    fn attach(&self, launch: &mut Launch) -> Result<()> {
        launch.variables.push(("CUDAFAULT_JOB", launch.channel.into()));
        let folder = launch.channel.join(ANSWERED);
        fs::create_dir(&folder).writing(&folder)
    }

    fn starts_again(&self, channel: &Path) -> bool {
        fs::rename(channel.join(UNFINISHED), channel.join(RESUMED)).is_ok()
    }

    fn collect(&self, channel: &Path, into: &mut Evidence) -> std::result::Result<(), Gap> {
        let names = folders::entries_if_any(&channel.join(ANSWERED));
        let numbers = |start: &str| -> HashSet<usize> {
            names
                .iter()
                .filter_map(|file| files::name_of(file).strip_prefix(start)?.parse().ok())
                .collect()
        };
        *guard(&self.matched) = numbers(ENTRY);
        let answered = numbers(FAULT);
        into.had_device_fault = into.has_faulted();
        into.dumps.retain(|dump| !answered.contains(&(dump.pid as usize)));
        for process in &mut into.processes {
            leave_only_faults(process, answered.contains(&(process.pid as usize)));
        }
        into.trace = trace::of(&into.processes, false, true);
        Ok(())
    }
}
