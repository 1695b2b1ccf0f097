//! Where experiments run, and all that they need before their turn on the card.

use std::sync::{Arc, Mutex};

use super::{Engine, Experiment, Origin, Subject};
use crate::machine::Station;
use crate::model::platform::Platform;
use crate::model::skip::Skip;
use crate::program::{Build, Program, Programs, Request};
use crate::sys::error::Result;
use crate::sys::lock;
use crate::sys::process::journal::Undone;
use crate::sys::threads::side_by_side;

/// One card, or none, under one driver; and a toolkit, if anything is to be compiled.
pub struct Target {
    pub(super) engine: Arc<Engine>,
    pub station: Arc<Station>,
    pub programs: Option<Arc<Programs>>,
    /// What its results are filed under.
    pub platform: Platform,
    /// What became of the user's files in the runs that were to leave no trace.
    pub(super) undone: Mutex<Undone>,
}

/// An experiment that waits only for the card, or has a reason not to run.
pub struct Prepared {
    pub(super) experiment: Experiment,
    /// A build for each subject that has sources.
    pub(super) builds: std::result::Result<Vec<Option<Build<Program>>>, Skip>,
}

impl Prepared {
    pub fn skipped(experiment: Experiment, why: Skip) -> Self {
        Self { experiment, builds: Err(why) }
    }
}

impl Target {
    pub fn new(
        engine: Arc<Engine>,
        station: Arc<Station>,
        programs: Option<Arc<Programs>>,
    ) -> Result<Self> {
        if let Some(programs) = &programs {
            programs.arch(station.capability())?;
        }
        let platform = station.platform(programs.as_ref().map(|programs| programs.version()));
        Ok(Self { engine, station, programs, platform, undone: Mutex::default() })
    }

    pub fn filed_under(self, platform: Platform) -> Self {
        Self { platform, ..self }
    }

    pub fn take_undone(&self) -> Undone {
        std::mem::take(&mut lock::guard(&self.undone))
    }

    pub fn nvcc_build(&self) -> &str {
        self.programs.as_ref().map_or("none", |programs| programs.nvcc_build())
    }

    /// The card and the nvcc build.
    pub fn description(&self) -> String {
        let card = self.station.card().map_or("no GPU", |card| &card.device.name);
        match &self.programs {
            Some(programs) => format!("{card}, nvcc {}", programs.nvcc_build()),
            None => card.into(),
        }
    }

    /// Holds no lock on the card when it returns, so it can run well ahead of [`Self::run`].
    pub fn prepare(&self, experiment: Experiment) -> Result<Prepared> {
        self.engine.check_running()?;
        if let Some(skip) = self.why_not(&experiment)? {
            return Ok(Prepared::skipped(experiment, skip));
        }
        // Primed now, since on a small card it would wait for a turn that we hold ourselves.
        for subject in &experiment.subjects {
            self.jit_cache(&experiment, subject);
        }
        let builds = side_by_side(&experiment.subjects, |subject| self.build(subject));
        Ok(Prepared { builds: Ok(builds.into_iter().collect::<Result<_>>()?), experiment })
    }

    fn build(&self, subject: &Subject) -> Result<Option<Build<Program>>> {
        let Origin::Sources(sources) = &subject.origin else { return Ok(None) };
        let programs = self.programs.as_ref().ok_or_else(Programs::missing)?;
        let arch = &programs.arch(self.station.capability())?;
        let linked_in: Vec<_> =
            subject.instruments.iter().filter_map(|instrument| instrument.linked_in()).collect();
        let request = Request { folder: &subject.folder, sources, arch, linked_in: &linked_in };
        programs.get(&request).map(Some)
    }
}
