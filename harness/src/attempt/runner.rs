//! Runs the program in the user's folder and environment, on one card.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::report::Sanitized;
use super::{Options, Subject};
use crate::error::{Error, Result};
use crate::files;
use crate::lock::Mode;
use crate::normalize::Paths;
use crate::run::Station;
use crate::run::observe::{self, Execution};
use crate::run::options::GpuMode;
use crate::run::programs::Programs;
use crate::run::sanitize::Sanitizer;

const LOADER_FAILED: &str = "error while loading shared libraries: ";

pub struct Runner<'a> {
    pub subject: &'a Subject,
    pub options: &'a Options,
    pub station: &'a Station,
    pub programs: &'a Programs,
    pub uses_opencl: bool,
}

impl Runner<'_> {
    pub fn run(&self, program: &Path) -> Result<Execution> {
        let channel = files::scratch_folder()?;
        let execution = self.observe(Command::new(program), channel.path(), self.limit())?;
        match execution.finished.stderr.split_once(LOADER_FAILED) {
            Some((_, cause)) if !execution.trace.started => {
                let hint = match cause.starts_with("libcuda.so") {
                    true => "it uses the driver API, which needs NVIDIA's driver or --driver-dir",
                    false => "install that library, or add its folder to LD_LIBRARY_PATH",
                };
                Err(Error::machine(format!("the program cannot start: {}; {hint}", cause.trim())))
            }
            _ => execution.observed(),
        }
    }

    pub fn sanitize(&self, program: &Path, sanitizer: &Sanitizer) -> Result<Sanitized> {
        let (channel, mut limit) = (files::scratch_folder()?, self.limit());
        let command = sanitizer.command(program, channel.path(), &mut limit);
        let execution = self.observe(command, channel.path(), limit)?;
        self.check_card_after(&execution)?;
        let own_words = execution.finished.stderr.len();
        let execution = sanitizer.read_report(execution, channel.path()).map_err(Error::machine)?;
        Ok(Sanitized {
            tool: sanitizer.tool,
            findings: execution.observation.findings,
            timed_out: execution.observation.timed_out,
            report: execution.finished.stderr[own_words..].into(),
        })
    }

    pub fn check_card_after(&self, execution: &Execution) -> Result<()> {
        let card = self.station.card().filter(|_| execution.observation.may_have_harmed_card());
        card.map_or(Ok(()), |card| card.check_health())
    }

    fn limit(&self) -> Duration {
        Duration::from_secs(self.options.timeout)
    }

    fn observe(&self, mut command: Command, channel: &Path, limit: Duration) -> Result<Execution> {
        let (station, gpus) = (self.station, &self.options.gpus);
        command.args(&self.subject.arguments).current_dir(&self.subject.folder);
        let driver = match &station.driver_folder {
            Some(folder) if self.uses_opencl => Some(station.fit_for_opencl(folder, channel)?),
            as_given => as_given.clone(),
        };
        observe::prepend_libraries(&mut command, driver.into_iter().chain([self.programs.lib()]))?;
        command.envs(self.options.env.iter().cloned());
        // Unless the user chose, the program sees the cards that it would see without us.
        if gpus.device.is_some() || gpus.gpu == Some(GpuMode::None) {
            command.env("CUDA_VISIBLE_DEVICES", station.card().map_or("", |it| &it.device.uuid));
        }
        let _turn = station.card().map(|card| card.take_turn(Mode::Shared)).transpose()?;
        observe::observe(&mut command, channel, limit, &Paths::default())
    }
}
