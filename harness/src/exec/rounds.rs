//! Runs an experiment's rounds: takes the card, starts each subject, and checks the card afterwards.

use std::ops::ControlFlow;
use std::path::Path;

use super::Environment;
use super::Sharing;
use super::sampling::Sampler;
use super::{Experiment, Prepared, Subject, Target};
use crate::machine::gpu::{Hold, Shrunk};
use crate::model::skip::Skip;
use crate::observe::{Evidence, Gap, Instrument};
use crate::program::{Build, Diagnostics, Program};
use crate::sys::error::{Error, Result};
use crate::sys::lock::{self, Mode};
use crate::sys::process::{Ending, journal};
use crate::sys::threads::side_by_side;
use crate::sys::{files, process};

/// With less than this, an instrument's silence is the disk's fault.
const ROOM_TO_OBSERVE: u64 = 2 * files::MIB;

/// What became of one subject in one round.
pub enum Ran {
    DidNotBuild(Diagnostics),
    Finished(Box<Evidence>),
}

/// How an experiment ended.
#[must_use]
pub enum Conclusion {
    Complete,
    Skipped(Skip),
    /// An instrument saw nothing, so that round was not handed over.
    Unobserved(Gap),
    /// The last round was handed over, and then the card failed its health check.
    Unhealthy(Error),
}

/// One subject's run, and whether its instruments saw it.
struct Watched {
    ran: Ran,
    gap: Option<Gap>,
}

impl Ran {
    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::DidNotBuild(_) => None,
            Self::Finished(evidence) => Some(evidence),
        }
    }
}

impl Target {
    /// Hands each round to `each_round`, in the order of the subjects, until that has seen enough.
    /// A program that had to be stopped is never started again.
    pub fn run(
        &self,
        prepared: &Prepared,
        mut each_round: impl FnMut(Vec<Ran>) -> ControlFlow<()>,
    ) -> Result<Conclusion> {
        let experiment = &prepared.experiment;
        let builds = match &prepared.builds {
            Ok(builds) => builds,
            Err(skip) => return Ok(Conclusion::Skipped(skip.clone())),
        };
        let subjects: Vec<_> = experiment.subjects.iter().zip(builds).collect();
        let watch = |&(subject, build): &(&Subject, &Option<_>)| {
            self.watch(experiment, subject, build.as_ref())
        };
        let small_card = self.station.card().zip(experiment.impact.card_memory);
        let mut hold = None;
        for _ in 0..experiment.rounds {
            self.engine.check_running()?;
            if let (Some((card, leave)), None) = (small_card, &hold) {
                match card.shrink_to(leave, self.engine.consent.busy_card)? {
                    Shrunk::Held(held) => hold = Some(held),
                    Shrunk::Refused(skip) => return Ok(Conclusion::Skipped(skip)),
                }
            }
            let round = match hold.is_some() || experiment.impact.is_alone() {
                true => subjects.iter().map(watch).collect::<Result<Vec<_>>>()?,
                false => side_by_side(&subjects, watch).into_iter().collect::<Result<_>>()?,
            };
            let (ran, gaps): (Vec<_>, Vec<_>) =
                round.into_iter().map(|watched| (watched.ran, watched.gap)).unzip();
            let seen = || ran.iter().filter_map(Ran::evidence);
            let has_hung = seen().any(|run| run.finished.ending == Ending::TimedOut);
            let mut health = Ok(());
            if experiment.impact.device_fault || seen().any(Evidence::may_have_harmed_card) {
                // The check takes a turn of its own.
                hold.take().map_or(Ok(()), Hold::release)?;
                health = self.check_health();
            }
            if let Some(gap) = gaps.into_iter().flatten().next() {
                return health.map(|()| Conclusion::Unobserved(gap));
            }
            let has_seen_enough = each_round(ran).is_break();
            if let Err(error) = health {
                return Ok(Conclusion::Unhealthy(error));
            }
            if has_seen_enough || has_hung {
                break;
            }
        }
        hold.map_or(Ok(()), Hold::release).map(|()| Conclusion::Complete)
    }

    fn check_health(&self) -> Result<()> {
        let checked = self.station.card().map_or(Ok(()), |card| card.check_health());
        checked.inspect_err(|error| self.engine.note(error.clone()))
    }

    /// Waits for a slot and a turn on the card, unless the round has the card to itself.
    fn watch(
        &self,
        experiment: &Experiment,
        subject: &Subject,
        build: Option<&Build<Program>>,
    ) -> Result<Watched> {
        let program = match build {
            None => None,
            Some(Build::Made(program)) => Some(program),
            Some(Build::Failed(diagnostics)) => {
                return Ok(Watched { ran: Ran::DidNotBuild(diagnostics.clone()), gap: None });
            }
        };
        let channel = files::scratch_folder()?;
        let _kept = process::keep_from_cleaners(channel.path());
        let mut start = self.arrange(experiment, subject, program, channel.path())?;
        let mut evidence = {
            let shares_card = experiment.impact.card_memory.is_none();
            let _slot = shares_card.then(|| self.station.slots.take());
            let card = self.station.card().filter(|_| shares_card);
            let alone = experiment.impact.is_alone();
            let turn = card
                .map(|card| card.take_turn(if alone { Mode::Exclusive } else { Mode::Shared }))
                .transpose()?;
            // It may run for days, or run cudafault itself, so it counts as another job.
            let _turn = turn.filter(|_| subject.streams.attendance.is_none());
            self.engine.check_running()?;
            let is_sampled = subject.environment == Environment::Pinned
                || experiment.impact.sharing == Sharing::Measured;
            let mut sampler = Sampler::start(
                card.filter(|_| experiment.impact.sharing == Sharing::Measured),
                channel.path(),
            );
            let mut sample = |group| sampler.sample(group);
            let sample = is_sampled.then_some(&mut sample as process::Sample);
            let at_time_limit = || {
                subject.instruments.iter().rev().for_each(|one| one.at_time_limit(channel.path()))
            };
            let starts_again =
                || subject.instruments.iter().any(|one| one.starts_again(channel.path()));
            let beside = process::Beside {
                sample,
                at_time_limit: Some(&at_time_limit),
                starts_again: Some(&starts_again),
            };
            let run = |command: &mut _| {
                with_onlookers(&subject.instruments, channel.path(), || {
                    process::run_with(command, start.time_limit, &subject.streams, beside)
                })
            };
            let run_as_asked = || match subject.environment {
                Environment::Users { is_undone: true, .. } => {
                    let undone = &mut lock::guard(&self.undone);
                    journal::undoing(&mut start.command, channel.path(), undone, run)
                }
                _ => run(&mut start.command),
            };
            let ((finished, whole_output), unseen) = match &start.lookout {
                Some(lookout) => lookout.during(run_as_asked)?,
                None => ({ run_as_asked }()?, Vec::new()),
            };
            let mut evidence = Evidence::of(finished, program.cloned(), start.paths);
            evidence.unseen = unseen;
            evidence.whole_output = whole_output;
            sampler.finish(&mut evidence);
            evidence
        };
        let mut gap = None;
        for instrument in &subject.instruments {
            gap = gap.or(instrument.collect(channel.path(), &mut evidence).err());
        }
        if gap.is_some() {
            files::check_room(channel.path(), ROOM_TO_OBSERVE)?;
        }
        if subject.streams.attendance.is_some() {
            process::remove_when_unused(channel);
        }
        Ok(Watched { ran: Ran::Finished(evidence.into()), gap })
    }
}

fn with_onlookers<T>(
    instruments: &[Box<dyn Instrument>],
    channel: &Path,
    run: impl FnOnce() -> T,
) -> T {
    let (is_running, has_ended) = crossbeam_channel::bounded::<()>(0);
    let pause = |time| has_ended.recv_timeout(time).is_err_and(|error| error.is_timeout());
    std::thread::scope(|scope| {
        let _until_it_ends = is_running;
        for instrument in instruments.iter().filter(|instrument| instrument.looks_on()) {
            scope.spawn(|| instrument.while_running(channel, &pause));
        }
        run()
    })
}
