//! Turns one run's records into failures, leaks and growth, each at its line.

use std::collections::BTreeSet;

use super::echoes::{add_up, failures_and_echoes};
use super::growth;
use super::locator::Locator;
use super::report::{Called, Crash, Outcome};
use crate::model::observation::Context;
use crate::observe::Evidence;
use crate::observe::recorder::reader::ProcessRecord;
use crate::observe::recorder::record::Event;
use crate::observe::recorder::triage::{self, Weight};
use crate::observe::source_lines::SourceLines;
use crate::sys::process;

const NO_CALL: &str = "no CUDA call was seen. The command made none, found no driver, or did not load \
    the one on LD_LIBRARY_PATH, as in a container or under sudo";
const MOST_UNSEEN: usize = 8;
const STATIC_RUNTIME: &str = "not observed: errors that a static CUDA runtime raises without asking \
    the driver, and the status codes of its libraries";

impl Outcome {
    pub fn of(evidence: &Evidence, lines: &SourceLines) -> Self {
        let (processes, observed) = (&evidence.processes, evidence.observation());
        let locator = &Locator { lines, is_command: evidence.program.is_none() };
        let weighed = triage::failures(processes, evidence.finished.succeeded());
        let of_weight = |wanted: Weight| {
            let found = weighed.iter().filter(move |(_, weight)| *weight == wanted);
            failures_and_echoes(found.filter_map(|((process, site), _)| {
                Some(locator.locate(site.failure.clone()?, process, &site.stack))
            }))
        };
        let (failures, echoes) = of_weight(Weight::Failure);
        let has_faulted = evidence.has_faulted();
        let mut outcome = Self {
            runs: 1,
            exit_code: observed.exit_code,
            signal: observed.signal.clone(),
            timed_out: observed.timed_out,
            // After a fault, a usable context is another process's.
            context: Some(observed.context)
                .filter(|context| !has_faulted || *context != Context::Usable)
                .unwrap_or_default(),
            poisoned_by: observed.poisoned_by.clone(),
            driver_log: observed.driver_log.clone(),
            stdout: evidence.finished.stdout.clone(),
            stderr: evidence.finished.stderr.clone(),
            failures,
            echoes,
            handled: of_weight(Weight::Handled).0,
            crash: processes.iter().find_map(|process| {
                let (signal, stack) = process.crash()?;
                Some(locator.locate(Crash { signal: process::signal_name(signal) }, process, stack))
            }),
            has_faulted,
            ending: Some(evidence.finished.ending),
            observed,
            ..Self::default()
        };
        outcome.take_fault(evidence, lines);
        // A poisoned context refuses every release. A crash, the time limit or an uncaught Python
        // exception leaves no chance to release anything.
        let has_raised = outcome.exit_code != Some(0)
            && processes.iter().any(|process| process.python.is_some());
        let was_cut_short =
            outcome.crash.is_some() || outcome.signal.is_some() || outcome.timed_out || has_raised;
        outcome.leaks_are_known = !has_faulted && !was_cut_short;
        outcome.take_live_objects(processes, locator);
        outcome.take_calls(processes, lines);
        outcome.note_gaps(evidence);
        outcome.failed = !outcome.ran_well() || !outcome.leaks.is_empty();
        outcome
    }

    fn take_calls(&mut self, processes: &[ProcessRecord], lines: &SourceLines) {
        // Ranks and workers repeat each other.
        let mut seen = BTreeSet::new();
        for (process, site) in triage::sites(processes) {
            if site.event == Event::Called && seen.insert((&process.program, &site.call)) {
                let stack = lines.in_process(&site.stack, &process.folder);
                self.calls.push(Called { call: site.call.clone(), stack });
            }
        }
    }

    fn take_live_objects(&mut self, processes: &[ProcessRecord], locator: &Locator) {
        let live = |is_answerable: bool| {
            let sites = triage::sites(processes).filter(|found| {
                self.leaks_are_known && triage::is_answerable(*found) == is_answerable
            });
            add_up(sites.filter_map(|(process, site)| {
                let tally = site.memory_tally().filter(|tally| tally.made > tally.released)?;
                Some(locator.locate(tally, process, &site.stack))
            }))
        };
        (self.leaks, self.held) = (live(true), live(false));
        self.growth = growth::of(processes, locator);
    }

    fn note_gaps(&mut self, evidence: &Evidence) {
        let (processes, is_command) = (&evidence.processes, evidence.program.is_none());
        let mut gaps =
            BTreeSet::from_iter(evidence.unseen.iter().take(MOST_UNSEEN).map(ToString::to_string));
        let further = evidence.unseen.len().saturating_sub(MOST_UNSEEN);
        gaps.extend((further > 0).then(|| format!("unseen too: {further} more")));
        if is_command && processes.is_empty() && gaps.is_empty() {
            gaps.insert(NO_CALL.into());
        }
        let mut notes = BTreeSet::new();
        for process in processes {
            let pid = process.pid;
            if pid == 0 {
                gaps.insert("records were removed from TMPDIR or found no room there, so a process went unseen".into());
                continue;
            }
            if process.lost > 0 {
                gaps.insert(format!(
                    "{} entries in the record of process {pid} were lost",
                    process.lost
                ));
            }
            if process.is_unsettled && self.ran_well() {
                gaps.insert(format!("process {pid} ended with work on the card that nobody had waited for, so a fault there was not seen"));
            }
            if process.is_unproven && !self.has_faulted {
                gaps.insert(format!("the card was too full to check the last kernels of process {pid}, so a fault there was not seen; --no-dump needs no room"));
            }
            if is_command && !process.has_exited && self.exit_code == Some(0) {
                notes.insert("a process skipped its exit handlers or is still running, so what it holds is not counted as a leak".into());
            }
            notes.extend(process.python.as_ref().filter(|_| !process.reads_python).map(
                |version| {
                    format!("stacks are native only: the frames of Python {version} cannot be read")
                },
            ));
            if is_command && !process.sees_runtime && !self.has_faulted {
                notes.insert(STATIC_RUNTIME.into());
            }
        }
        self.is_partial = !gaps.is_empty();
        self.notes.extend(gaps.into_iter().chain(notes));
    }

    /// Output and echoes are left out: programs print times, and threads race.
    pub fn behaves_like(&self, other: &Self) -> bool {
        let leaking = |outcome: &Self| {
            outcome.leaks.iter().map(|leak| leak.what.call.clone()).collect::<Vec<_>>()
        };
        let (left, right) = (&self.observed, &other.observed);
        left.calls == right.calls
            && left.ending() == right.ending()
            && left.context_in_words() == right.context_in_words()
            && leaking(self) == leaking(other)
            && (self.failed, self.is_partial) == (other.failed, other.is_partial)
            && self.fault.as_ref().map(|fault| &fault.kernel)
                == other.fault.as_ref().map(|fault| &fault.kernel)
    }

    /// Whether it ran to its end with no failing call and a sound context. It may have leaked.
    pub fn ran_well(&self) -> bool {
        self.failures.is_empty()
            && !self.has_faulted
            && self.fault.is_none()
            && self.crash.is_none()
            && self.exit_code == Some(0)
    }
}
