//! Puts the recorder into a program, and reads its records. Its source is `harness/recorder`.

pub mod capture;
#[path = "../../../recorder/captured.rs"]
#[allow(dead_code, reason = "the recorder uses the rest")]
pub mod captured;
pub(super) mod folder;
mod guard;
pub(super) mod library;
mod linking;
pub mod lookout;
#[path = "../../../recorder/owners.rs"]
pub mod owners;
pub mod reader;
#[path = "../../../recorder/record.rs"]
#[allow(dead_code, reason = "the recorder uses the rest")]
pub mod record;
pub mod trace;
pub mod triage;
pub(super) mod wrappers;

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, statvfs};

use super::{Evidence, Gap, Instrument, Launch, LoaderRefusal, dump};
use crate::program::LinkedIn;
use crate::sys::error::{AtPath, Error, Result};
use crate::sys::process::Ending;
pub use guard::Guard;
pub use linking::Wrappers;
use lookout::Lookout;
use record::Entry;

pub(super) const FOLDER: &str = "recorder";
/// Lists the libraries that were put there, so that a cleaner's removing one is noticed.
const STOOD_IN: &str = "stood-in";
/// What glibc's loader prints before the library's name and the cause.
const LOADER_FAILED: &str = "error while loading shared libraries: ";
/// What can be stood in for: its name, the start of its functions' names, and whether it is the driver.
const LIBRARIES: [(&str, &str, bool); 2] =
    [("libcuda.so.1", "cu", true), ("libOpenCL.so.1", "cl", false)];

/// If a [`dump::CoreDump`] is attached before it, it also has the driver write dumps.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Recorder {
    /// The program is built with link-time wrappers.
    pub is_linked: bool,
    /// It stands in for the driver, and for OpenCL in a program that has no wrappers.
    pub forwards: bool,
    /// A run that it did not see whole is a [`Gap`].
    pub must_see_all: bool,
    /// The driver refuses the first allocation from the site of this identity.
    pub refuse: Option<u64>,
    /// Needs `forwards`.
    pub guard: Option<Guard>,
}

impl Recorder {
    /// As a case's source is run.
    pub const LINKED: Self =
        Self { is_linked: true, forwards: false, must_see_all: true, refuse: None, guard: None };
    /// As a case's command is run.
    pub const FORWARDING: Self = Self { is_linked: false, forwards: true, ..Self::LINKED };

    /// Without the real library there is nothing to forward to, and the program must find that out itself.
    fn stand_in(
        &self,
        launch: &mut Launch,
        folder: &Path,
        index: usize,
    ) -> Result<Option<PathBuf>> {
        let (name, prefix, is_driver) = LIBRARIES[index];
        let Some(real) = (launch.find_library)(name) else { return Ok(None) };
        let functions = library::functions_of(&real, prefix)?;
        if functions.is_empty() {
            return Ok(None);
        }
        if statvfs(folder).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
            return Err(Error::machine("TMPDIR is mounted noexec; set it to a folder that is not"));
        }
        let dumps =
            Some(launch.channel.join(dump::FOLDER)).filter(|dumps| is_driver && dumps.exists());
        let pipes = Some(launch.channel.join(dump::on_demand::PIPES))
            .filter(|pipes| is_driver && pipes.exists());
        // Before CUDA 12.1, only a variable can ask for a dump.
        let can_be_asked = functions.iter().any(|name| name == "cuCoredumpSetAttributeGlobal");
        if let Some(dumps) = dumps.as_ref().filter(|_| !can_be_asked) {
            launch.variables.push(("CUDA_COREDUMP_FILE", dumps.join("%p").into()));
        }
        let exports = String::from_iter(functions.iter().flat_map(|function| [function, "\0"]));
        let plan = Entry::Plan {
            folder: folder.as_os_str().as_bytes(),
            library: real.as_os_str().as_bytes(),
            exports: exports.as_bytes(),
            is_driver,
            is_linked: self.is_linked,
            refuse: self.refuse.unwrap_or(0),
            guards: self.guard.is_some(),
            guards_start: self.guard.is_some_and(|guard| guard.at_start),
            seed: self.guard.map_or(0, |guard| guard.seed),
            dumps: dumps.as_deref().map_or(&[], |dumps| dumps.as_os_str().as_bytes()),
            dump_pipes: pipes.as_deref().map_or(&[], |pipes| pipes.as_os_str().as_bytes()),
        };
        let file = folder.join(name);
        fs::write(&file, library::standing_in(name, &functions, &plan)?)
            .and(symlink(name, file.with_extension("")))
            .writing(folder)?;
        Ok(Some(file))
    }

    fn find_gap(&self, into: &Evidence) -> Option<Gap> {
        let lost = into.processes.iter().map(|process| process.lost).sum();
        let (ending, stderr) = (|| into.observation().ending(), into.finished.stderr.clone());
        if lost > 0 {
            return Some(Gap::RecordsLost { count: lost });
        }
        if let Some(unseen) = into.unseen.first() {
            return Some(Gap::Unseen(unseen.clone()));
        }
        if self.is_linked && into.processes.is_empty() && into.finished.ending != Ending::TimedOut {
            let refusal =
                stderr.split_once(LOADER_FAILED).and_then(|(_, rest)| rest.split_once(": "));
            let refusal = refusal.map(|(library, cause)| LoaderRefusal {
                library: library.into(),
                cause: cause.trim().into(),
            });
            return Some(Gap::RecorderNeverStarted { ending: ending(), stderr, refusal });
        }
        if !self.is_linked && into.processes.is_empty() {
            return Some(Gap::NoCallSeen {
                ending: ending(),
                stderr: into.observation().stderr.join("\n"),
            });
        }
        let has_ended_well = into.finished.succeeded() && !into.may_have_harmed_card();
        let is_unsettled = into.processes.iter().any(|process| process.is_unsettled);
        (!self.is_linked && has_ended_well && is_unsettled).then_some(Gap::KernelsRunning)
    }
}

impl Instrument for Recorder {
    fn linked_in(&self) -> Option<&'static dyn LinkedIn> {
        self.is_linked.then_some(&Wrappers)
    }

    fn attach(&self, launch: &mut Launch) -> Result<()> {
        let folder = launch.channel.join(FOLDER);
        fs::create_dir(&folder)
            .and_then(|()| fs::write(folder.join(record::ROLL), [0; 8]))
            .writing(&folder)?;
        let wanted = match (self.forwards, self.is_linked) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => LIBRARIES.len(),
        };
        let mut stood_in = Vec::new();
        for index in 0..wanted {
            stood_in.extend(self.stand_in(launch, &folder, index)?);
        }
        let names = stood_in.iter().map(|file| crate::sys::files::name_of(file) + "\n");
        fs::write(folder.join(STOOD_IN), String::from_iter(names)).writing(&folder)?;
        if self.is_linked {
            let library = stood_in.first().cloned().map_or_else(library::in_memory, Ok)?;
            launch.variables.push(("CUDAFAULT_RECORDER", library.into()));
            launch.variables.push(("CUDAFAULT_CHANNEL", folder.clone().into()));
        }
        if self.guard.is_some() {
            guard::turn_pools_off(launch, &folder)?;
        }
        if self.forwards && !self.is_linked && self.refuse.is_none() {
            let libraries = LIBRARIES.iter().filter_map(|(name, ..)| (launch.find_library)(name));
            launch.lookout =
                Some(Lookout { channel: launch.channel.into(), libraries: libraries.collect() });
        }
        launch.first_on_path = (!stood_in.is_empty()).then_some(folder);
        Ok(())
    }

    fn collect(&self, channel: &Path, into: &mut Evidence) -> std::result::Result<(), Gap> {
        let folder = channel.join(FOLDER);
        into.processes = folder::read_all(&folder);
        // If a stand-in library has been removed, later processes have run unwatched.
        let stood_in = fs::read_to_string(folder.join(STOOD_IN));
        if !stood_in
            .is_ok_and(|names| names.lines().all(|name| File::open(folder.join(name)).is_ok()))
        {
            into.processes.push(reader::ProcessRecord::lost());
        }
        into.trace = trace::of(&into.processes, self.is_linked, into.finished.succeeded());
        self.must_see_all.then(|| self.find_gap(into)).flatten().map_or(Ok(()), Err)
    }
}
