//! Builds, runs and judges one case on one target.

use std::time::{Duration, Instant};

use super::launch::Launch;
use super::observe::Execution;
use super::sanitize::{self, Sanitizer};
use super::settle::{self, Recording};
use super::source_lines::SourceLines;
use super::{Job, Session, Target};
use crate::build::Program;
use crate::case::{Case, SanitizerTool, Twin};
use crate::error::{Exit, Result};
use crate::judge;
use crate::observation::{Observation, Pair};
use crate::threads::side_by_side;
use crate::verdict::{CaseResult, Location, Verdict};

/// A twin that is ready to run: a program, no program (a command), or a failed build.
type Ready = std::result::Result<Option<Program>, String>;

/// A job that has had all it needs before the card: its twins are built, or it has a reason to skip.
pub(super) struct Prepared {
    job: Job,
    result: CaseResult,
    ready: Result<Vec<Ready>>,
    spent: Duration,
}

struct Ran {
    twin: Twin,
    observation: Observation,
    execution: Option<Execution>,
}

impl Session {
    /// Never fails: an error becomes the case's verdict and, if it is the machine's, ends the run.
    pub fn run_job(&self, target: &Target, job: Job) -> CaseResult {
        self.run_prepared(target, self.prepare_job(target, job))
    }

    pub(super) fn prepare_job(&self, target: &Target, job: Job) -> Prepared {
        let start = Instant::now();
        let mut result = CaseResult { id: self.id(job), ..CaseResult::default() };
        let ready = self.check_running().and_then(|()| self.build(target, job, &mut result));
        Prepared { job, result, ready, spent: start.elapsed() }
    }

    pub(super) fn run_prepared(&self, target: &Target, prepared: Prepared) -> CaseResult {
        let Prepared { job, mut result, ready, spent } = prepared;
        let start = Instant::now();
        let ran = ready.and_then(|ready| match result.reason {
            Some(_) => Ok(()),
            None => self.check_running().and_then(|()| self.fill(target, job, &ready, &mut result)),
        });
        if let Err(error) = ran {
            let unsupported = job.sanitized && error.message.contains(sanitize::UNSUPPORTED);
            let bystander = error.exit == Exit::Interrupted || self.check_running().is_err();
            (result.verdict, result.reason) = match () {
                () if unsupported => {
                    (Verdict::Skipped, Some("compute-sanitizer cannot use this card".into()))
                }
                () if bystander => (Verdict::Skipped, Some("the run stopped early".into())),
                () => (Verdict::Error, Some(error.message.clone())),
            };
            result.observed = None;
            if !unsupported {
                self.note(error);
            }
        }
        result.fails = settle::fails(result.verdict, self.options.strict);
        result.seconds = (spent + start.elapsed()).as_millis() as f64 / 1000.0;
        result
    }

    fn build(&self, target: &Target, job: Job, result: &mut CaseResult) -> Result<Vec<Ready>> {
        let case = self.case(job);
        result.digest = self.suite.digest(case)?;
        result.reason = self.skip_reason(target, job)?;
        if result.reason.is_some() {
            return Ok(Vec::new());
        }
        // Primed now, since a small-card case would later wait for a turn that it holds itself.
        self.jit_cache(target, case);
        let prepare = |twin: &Twin| match case.command {
            Some(_) => Ok(Ok(None)),
            None => Ok(target.programs.get(&self.folder, case, *twin, &target.arch)?.map(Some)),
        };
        side_by_side(case.twins(), prepare).into_iter().collect()
    }

    fn fill(
        &self,
        target: &Target,
        job: Job,
        ready: &[Ready],
        result: &mut CaseResult,
    ) -> Result<()> {
        let case = self.case(job);
        let card = target.station.card();
        let mut hold = None;
        if let Some((card, size)) = card.zip(case.card_memory) {
            match card.shrink_to(size.0)? {
                Ok(held) => hold = Some(held),
                Err(cause) => {
                    result.reason =
                        Some(format!("cannot leave {} MiB free: {cause}", size.0 >> 20));
                    return Ok(());
                }
            }
        }
        let is_recorded = !job.sanitized || case.expect.sanitizer.is_some();
        let mut last = Vec::new();
        let mut faulted = false;
        settle::repeat(result, if is_recorded { self.options.runs() } else { 1 }, || {
            last = self.run_twins(target, job, ready)?;
            let unsure = |ran: &Ran| ran.observation.may_have_harmed_card();
            faulted |= case.device_fault && is_recorded || last.iter().any(unsure);
            let seen = if job.sanitized { findings_alone(&last) } else { pair(case, &last) };
            let judge = if job.sanitized { judge::sanitized } else { judge::pair };
            let problems = judge(case, &seen);
            Ok((seen, problems))
        })?;
        hold.take().map_or(Ok(()), |mut hold| hold.release())?;
        // The case keeps its verdict; an unhealthy card ends the run.
        if let Some(Err(error)) = card.filter(|_| faulted).map(|card| card.check_health()) {
            self.note(error);
        }

        if is_recorded {
            let (store, source) = (&target.store, case.file().to_string_lossy().into());
            let recording = Recording { store, source, description: target.description() };
            settle::against_snapshots(result, &recording, &self.options)?;
        }
        if settle::fails(result.verdict, self.options.strict) {
            self.add_evidence(target, ready, &last, result);
        }
        Ok(())
    }

    fn run_twins(&self, target: &Target, job: Job, ready: &[Ready]) -> Result<Vec<Ran>> {
        let case = self.case(job);
        let run = |&(twin, tool): &(Twin, Option<SanitizerTool>)| {
            let program = match &ready[twin as usize] {
                Ok(program) => program.as_ref().map(|program| program.path.as_path()),
                Err(diagnostics) => {
                    let compile_errors = diagnostics.lines().map(Into::into).collect();
                    let observation = Observation { compile_errors, ..Observation::default() };
                    return Ok(Ran { twin, observation, execution: None });
                }
            };
            let executable = tool.and_then(|_| target.programs.sanitizer());
            let sanitizer =
                executable.zip(tool).map(|(executable, tool)| Sanitizer { executable, tool });
            let execution = self.launch(target, &Launch { case, twin, program, sanitizer })?;
            Ok(Ran { twin, observation: execution.observation.clone(), execution: Some(execution) })
        };
        let launches = launches(case, job.sanitized);
        match case.card_memory {
            Some(_) => launches.iter().map(run).collect(),
            None => side_by_side(&launches, run).into_iter().collect(),
        }
    }

    fn add_evidence(
        &self,
        target: &Target,
        ready: &[Ready],
        last: &[Ran],
        result: &mut CaseResult,
    ) {
        for (twin, execution) in
            last.iter().filter_map(|ran| Some((ran.twin, ran.execution.as_ref()?)))
        {
            result.raw_output.entry(twin).or_default().push_str(&execution.finished.output());
            let Ok(Some(program)) = &ready[twin as usize] else { continue };
            let failures =
                execution.trace.failures.iter().map(|(call, frames)| (call.written(), frames));
            let leaked = execution.trace.tallies.iter().filter(|(it, _)| it.made > it.released);
            let first = failures.chain(leaked.map(|(it, frames)| (it.call.clone(), frames))).next();
            let Some((call, frames)) = first else { continue };
            let lines = SourceLines::of(&program.path, &self.folder, target.programs.root());
            if let Some(mut source) = lines.and_then(|lines| lines.find(frames)) {
                source.file = self.suite.shown(source.file.as_ref()).to_string_lossy().into();
                result.locations.push(Location { twin, call, source });
            }
        }
    }
}

/// Under the sanitizer, both twins get the case's tool, and the fixed one always gets memcheck.
fn launches(case: &Case, sanitized: bool) -> Vec<(Twin, Option<SanitizerTool>)> {
    let tool = case.expect.sanitizer.as_ref().map(|expected| expected.tool).filter(|_| sanitized);
    let mut launches: Vec<_> = case.twins().iter().map(|twin| (*twin, tool)).collect();
    if sanitized {
        launches.retain(|(_, tool)| tool.is_some());
        launches.extend(case.has_fixed.then_some((Twin::Fixed, Some(SanitizerTool::Memcheck))));
        launches.dedup();
    }
    launches
}

fn pair(case: &Case, ran: &[Ran]) -> Pair {
    let of = |twin| ran.iter().find(|ran| ran.twin == twin).map(|ran| ran.observation.clone());
    Pair { fault: of(Twin::Fault).unwrap_or_default().without(&case.racy), fixed: of(Twin::Fixed) }
}

/// The sanitizer changes what a faulty program goes on to do, so only its findings are kept.
fn findings_alone(ran: &[Ran]) -> Pair {
    let mut pair = Pair::default();
    for Ran { twin, observation, .. } in ran {
        let kept = match twin {
            Twin::Fault => &mut pair.fault,
            Twin::Fixed => pair.fixed.get_or_insert_with(|| Observation {
                exit_code: Some(0),
                ..Observation::default()
            }),
        };
        kept.findings.extend(observation.findings.iter().cloned());
        kept.timed_out |= observation.timed_out;
        if *twin == Twin::Fixed && observation.exit_code != Some(0) {
            (kept.exit_code, kept.signal) = (observation.exit_code, observation.signal.clone());
        }
    }
    pair
}
