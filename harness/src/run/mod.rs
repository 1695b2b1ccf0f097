//! A run: the selected cases on every chosen driver, toolkit and card.

mod drivers;
mod jit_cache;
mod launch;
pub mod observe;
mod one_case;
pub mod options;
pub mod programs;
pub mod sanitize;
mod schedule;
pub mod settle;
pub mod skip;
pub mod source_lines;
mod station;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::build::Cache;
use crate::build::prebuilt::Bundle;
use crate::case::Case;
use crate::error::{AtPath, Error, Exit, Result};
use crate::gpu::Launcher;
use crate::platform::Platform;
use crate::process::interrupt;
use crate::snapshot::Store;
use crate::suite::Suite;
use crate::verdict::{Results, RunResult, SANITIZER_SUFFIX};
use crate::{format, lock};
use drivers::Drivers;
pub use options::Options;
use options::{GpuMode, SuiteOptions};
use programs::Programs;
pub use schedule::Progress;
pub use station::Station;

/// One platform on one card.
pub struct Target {
    pub station: Arc<Station>,
    pub programs: Arc<Programs>,
    arch: String,
    store: Store,
}

impl Target {
    pub fn platform(&self) -> &Platform {
        self.store.platform()
    }

    /// The card and the nvcc build.
    pub fn description(&self) -> String {
        let card = self.station.card().map_or("no GPU", |card| &card.device.name);
        format!("{card}, nvcc {}", self.programs.nvcc_build())
    }
}

/// A case's plain run, or its run under compute-sanitizer.
#[derive(Clone, Copy)]
pub struct Job {
    case: usize,
    sanitized: bool,
}

pub struct Session {
    pub options: Options,
    pub suite: Suite,
    /// Drivers outermost, then toolkits, then cards.
    pub targets: Vec<Target>,
    pub jobs: Vec<Job>,
    /// The suite's files on disk.
    folder: PathBuf,
    drivers: Drivers,
    worst_error: Mutex<Option<Error>>,
}

impl SuiteOptions {
    /// The named suite; else the bundle's, the current folder's or the built-in one.
    pub fn open(&self) -> Result<Suite> {
        Suite::open(self.suite.clone().or_else(Bundle::folder).as_deref())
    }
}

impl Session {
    /// Checks the suite and the selection first, so that a typo costs no probe and no download.
    pub fn prepare(options: Options, filters: &[String]) -> Result<Self> {
        let bundle = Bundle::folder().filter(|_| options.suite.suite.is_none());
        let bundle = bundle.map(Bundle::open).transpose()?;
        let suite = options.suite.open()?;
        let jobs = jobs(&suite, filters, options.sanitize)?;
        let cache = Cache::open()?;
        let folder = suite.folder(|| Ok(cache.path("suites")))?;
        let own = folder.join("snapshots");
        let given =
            options.snapshots.as_ref().map(|it| std::path::absolute(it).reading(it)).transpose()?;
        let (writable, read_only) = match suite.is_embedded() || bundle.is_some() {
            true => (given, Some(own)),
            false => (given.or(Some(own)), None),
        };
        if options.bless && writable.is_none() {
            return Err(Store::nowhere_to_bless());
        }

        let mode = if bundle.is_some() { GpuMode::Require } else { GpuMode::Auto };
        let stations = Station::all(&options.gpus, mode, options.jobs, &Launcher::default())?;
        let supported = Station::supported_cuda(&stations);
        let stations: Vec<_> = stations.into_iter().map(Arc::new).collect();
        let toolkits = match &bundle {
            Some(bundle) => Programs::bundled(bundle, &options.toolkits)?,
            None => Programs::compiled(&options.toolkits, &cache, supported)?,
        };
        let toolkits: Vec<_> = toolkits.into_iter().map(Arc::new).collect();
        let mut targets = Vec::new();
        for cards in stations.chunk_by(|left, right| left.driver_folder == right.driver_folder) {
            for (programs, station) in
                toolkits.iter().flat_map(|it| cards.iter().map(move |card| (it, card)))
            {
                let platform = station.platform(Some(programs.version()));
                check_driver_supports(station, programs)?;
                targets.push(Target {
                    arch: programs.arch(station.capability())?,
                    store: Store::new(platform, writable.clone(), read_only.clone()),
                    station: station.clone(),
                    programs: programs.clone(),
                });
            }
        }
        let drivers = Drivers::new(cache, options.toolkits.offline || bundle.is_some());
        Ok(Self { options, suite, targets, jobs, folder, drivers, worst_error: Mutex::default() })
    }

    pub fn case(&self, job: Job) -> &Case {
        &self.suite.cases[job.case]
    }

    pub fn id(&self, job: Job) -> String {
        format!("{}{}", self.case(job).id, if job.sanitized { SANITIZER_SUFFIX } else { "" })
    }

    pub fn can_bless(&self) -> bool {
        self.targets.iter().all(|target| target.store.is_writable())
    }

    fn note(&self, error: Error) {
        let mut worst = lock::guard(&self.worst_error);
        if worst.as_ref().is_none_or(|worst| worst.exit < error.exit) {
            *worst = Some(error);
        }
    }

    /// Fails once the user has interrupted, or the machine has let us down.
    pub fn check_running(&self) -> Result<()> {
        interrupt::check()?;
        lock::guard(&self.worst_error)
            .clone()
            .filter(|it| it.exit >= Exit::Machine)
            .map_or(Ok(()), Err)
    }

    pub fn results(&self, runs: Vec<RunResult>) -> Results {
        let failed = runs.iter().flat_map(|run| &run.cases).any(|case| case.fails);
        let stopped = self.check_running().err();
        let worst = stopped.clone().or_else(|| lock::guard(&self.worst_error).clone());
        let exit =
            worst.map_or(if failed { Exit::Failure } else { Exit::AsExpected }, |it| it.exit);
        results(exit, stopped.map(|error| error.message), runs)
    }
}

pub fn results(exit: Exit, error: Option<String>, runs: Vec<RunResult>) -> Results {
    // Slurm's name comes first, since several of its nodes can share one host name.
    let named =
        ["CUDAFAULT_NODE", "SLURMD_NODENAME"].into_iter().filter_map(|it| std::env::var(it).ok());
    let host = || rustix::system::uname().nodename().to_string_lossy().into();
    Results {
        format: format::CURRENT,
        cudafault: env!("CARGO_PKG_VERSION").into(),
        node: named.into_iter().find(|name| !name.is_empty()).unwrap_or_else(host),
        exit_code: exit as u8,
        error,
        runs,
    }
}

fn jobs(suite: &Suite, filters: &[String], sanitize: bool) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for chosen in suite.select(filters)? {
        let case = suite.cases.partition_point(|case| case.id < chosen.id);
        let has_subject = chosen.has_fixed || chosen.expect.sanitizer.is_some();
        jobs.push(Job { case, sanitized: false });
        if sanitize && has_subject && chosen.command.is_none() {
            jobs.push(Job { case, sanitized: true });
        }
    }
    Ok(jobs)
}

/// Otherwise every case would fail with error 35, and none would say why.
fn check_driver_supports(station: &Station, programs: &Programs) -> Result<()> {
    let toolkit = programs.version();
    match station.card().map(|card| &card.driver).filter(|it| it.cuda.major < toolkit.major) {
        None => Ok(()),
        Some(driver) => Err(Error::machine(format!(
            "driver {} supports CUDA {} at most, not {toolkit}; choose another with --toolkit",
            driver.name(),
            driver.cuda
        ))),
    }
}
