//! Gives one twin of a case the same surroundings on every machine, and runs it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::jit_cache::JitCache;
use super::observe::{self, Execution};
use super::sanitize::Sanitizer;
use super::{Session, Target};
use crate::case::{Case, OpenclLayout, Twin};
use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::lock::Mode;
use crate::normalize::Paths;

/// All that a built program inherits: what finds tools, OpenCL's drivers and the MPS daemon.
const INHERITED: [&str; 5] = [
    "PATH",
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "CUDA_MPS_PIPE_DIRECTORY",
];
/// All that a command does not inherit, besides the locale.
const WITHHELD: [&str; 3] = ["CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_MAX_CONNECTIONS", "LANGUAGE"];

/// What shortens the creation of a context.
const TUNING: [(&str, &str); 1] = [("CUDA_DEVICE_MAX_CONNECTIONS", "1")];

pub struct Launch<'a> {
    pub case: &'a Case,
    pub twin: Twin,
    /// None for a command.
    pub program: Option<&'a Path>,
    pub sanitizer: Option<Sanitizer>,
}

impl Session {
    fn is_tuned(&self, case: &Case) -> bool {
        case.tuning && !self.options.no_tuning && case.command.is_none()
    }

    /// What the case's programs start with. The first call must not be made during a turn on the card.
    pub(super) fn jit_cache<'a>(&self, target: &'a Target, case: &Case) -> Option<&'a JitCache> {
        let gains = case.requires.opencl == Some(OpenclLayout::Gpu) && self.is_tuned(case);
        gains.then(|| target.station.jit_cache())?
    }

    /// Waits for a slot and a turn on the card, unless the caller has the card to itself.
    pub(super) fn launch(&self, target: &Target, launch: &Launch) -> Result<Execution> {
        let (case, station) = (launch.case, &target.station);
        let recipe = case.recipe(launch.twin);
        let scratch = files::scratch_folder()?;
        let (channel, work) = (scratch.path(), scratch.path().join("work"));
        fs::create_dir(&work).writing(&work)?;
        let driver = self.drivers.provide(recipe.driver, &case.requires, target, channel)?;
        let mut paths = Paths::default().with(&work, "$TMP").with(channel, "$CHANNEL");
        paths = paths.with(&self.folder, "$SUITE").with(target.programs.root(), "$TOOLKIT");
        let mut limit = Duration::from_secs(case.timeout);

        let mut command = match (launch.program, recipe.command.as_deref()) {
            (Some(program), _) => {
                paths = paths.with(program, "$PROGRAM");
                let mut command = match &launch.sanitizer {
                    Some(sanitizer) => sanitizer.command(program, channel, &mut limit),
                    None => Command::new(program),
                };
                let inherited = INHERITED.iter().filter_map(|it| Some((it, std::env::var_os(it)?)));
                command.env_clear().envs(inherited).current_dir(&work).env("HOME", &work);
                match self.jit_cache(target, case) {
                    Some(primed) => {
                        let own = channel.join("jit-cache");
                        primed.copy_to(&own)?;
                        command.env("CUDA_CACHE_PATH", own)
                    }
                    None => command.env("CUDA_CACHE_DISABLE", "1"),
                };
                if self.is_tuned(case) {
                    command.envs(TUNING);
                }
                observe::prepend_libraries(
                    &mut command,
                    driver.into_iter().chain([target.programs.lib()]),
                )?;
                command
            }
            (None, words) => {
                let mut command = self.users_command(words.unwrap_or_default())?;
                observe::prepend_libraries(&mut command, driver)?;
                command
            }
        };
        let card = station.card().map_or("", |card| &card.device.uuid);
        command.env("CUDA_VISIBLE_DEVICES", card).env("TMPDIR", &work).env("LC_ALL", "C.UTF-8");
        command.args(&recipe.args).envs(&recipe.env);

        let shares_card = case.card_memory.is_none();
        let _slot = shares_card.then(|| station.slots.take());
        let turn = station.card().filter(|_| shares_card).map(|card| card.take_turn(Mode::Shared));
        let _turn = turn.transpose()?;
        self.check_running()?;
        let mut execution = observe::observe(&mut command, channel, limit, &paths)?;
        if station.card().is_none() {
            // `no-gpu` names no driver, so its snapshots cannot hold one's words.
            execution.observation.driver_log.clear();
        }
        match (&launch.sanitizer, launch.program) {
            (Some(sanitizer), _) => sanitizer.read_report(execution, channel),
            (None, Some(_)) => execution.observed(),
            (None, None) => Ok(execution),
        }
    }

    /// A command runs in the suite's folder and the user's environment, where its tools are.
    fn users_command(&self, words: &[String]) -> Result<Command> {
        let (name, arguments) = words.split_first().expect("the case was validated");
        let program = match name.contains('/') {
            true => Some(self.folder.join(name)).filter(|path| crate::process::can_run(path)),
            false => crate::process::find_on_path(name),
        };
        let missing =
            || Error::usage(format!("the command `{name}` was not found, or is not executable"));
        let mut command = Command::new(program.ok_or_else(missing)?);
        std::os::unix::process::CommandExt::arg0(&mut command, name);
        command.args(arguments).current_dir(&self.folder);
        for name in WITHHELD {
            command.env_remove(name);
        }
        Ok(command)
    }
}
