//! `--extract`: runs the program again to copy the guilty launch, and makes a folder that replays it.

mod code;
mod contents;
mod folder;
mod guilt;
mod replays;
mod second_run;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::TrySettings;
use super::experiment::Trying;
use super::report::{Attempt, Fault};
use crate::exec::{Engine, Target};
use crate::machine::{Cache, Station};
use crate::model::platform::Version;
use crate::observe::recorder::captured::MOST_BYTES;
use crate::program::Programs;
use crate::sys::error::{AtPath, Error, Result};
use crate::sys::{files, folders};
use contents::Contents;
pub use contents::in_units;
use folder::Folder;
pub use folder::{BUILD, MAIN, README, SOURCES};
pub use guilt::Guilt;
use replays::Replays;

#[derive(Clone)]
pub struct Extract {
    pub folder: PathBuf,
    pub zeroes_data: bool,
}

/// What became of `--extract`.
#[derive(Default, Serialize)]
pub struct Extraction {
    /// Nothing if no launch was copied.
    pub folder: Option<PathBuf>,
    pub reproduces: bool,
    /// What the launch does alone, or why there is no folder.
    pub result: String,
    pub files: Vec<String>,
    pub bytes: u64,
    pub buffers: usize,
    /// The bytes of the program's memory in the folder, not counting zeros.
    pub data_bytes: u64,
    pub replays: usize,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub capability: Option<Version>,
}

pub struct Extractor<'a> {
    wanted: &'a Extract,
    engine: Arc<Engine>,
    /// The toolkit that builds the replay, which is needed even when a command is tried.
    programs: Arc<Programs>,
}

impl<'a> Extractor<'a> {
    /// Refuses before the program runs, which may take hours.
    pub fn for_settings(
        settings: &'a TrySettings,
        engine: &Arc<Engine>,
        cache: &Cache,
        stations: &[Arc<Station>],
    ) -> Result<Option<Self>> {
        let Some(wanted) = &settings.extract else { return Ok(None) };
        let (folder, name) = (&wanted.folder, wanted.folder.display());
        let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        if folder.symlink_metadata().is_ok() && !is_empty {
            return Err(Error::usage(format!(
                "{name} exists, and --extract overwrites nothing; choose another name"
            )));
        }
        let resolved = folders::resolve(folder);
        if std::env::current_dir().is_ok_and(|here| here == resolved) {
            return Err(Error::usage("--extract needs a folder other than the current one"));
        }
        let nearest = resolved.ancestors().skip(1).find(|above| above.exists());
        for place in nearest.into_iter().chain([&*std::env::temp_dir()]) {
            check_disk(place)?;
        }
        let found =
            Programs::compiled(&settings.toolkits, cache, &Station::surroundings(stations))?;
        let programs = found.all()?.pop().ok_or_else(Programs::missing)?;
        Ok(Some(Self { wanted, engine: engine.clone(), programs: programs.into() }))
    }

    /// Tries the program as usual, and then extracts its fault.
    pub fn run(&self, trying: &Trying, attempt: &mut Attempt) -> Result<()> {
        trying.check_extraction()?;
        let start = Instant::now();
        trying.run(attempt)?;
        let has_hung = attempt.outcomes.iter().any(|outcome| outcome.timed_out)
            || attempt.sanitizer.as_ref().is_some_and(|sanitized| sanitized.timed_out);
        let has_faulted = attempt.outcomes.iter().any(|outcome| outcome.has_faulted);
        let refusal = |why: &str| Extraction { result: why.into(), ..Extraction::default() };
        let extraction = match attempt.outcomes.iter().find_map(|outcome| outcome.fault.as_ref()) {
            None if has_faulted => refusal("the guilty kernel is unknown"),
            None if trying.settings.guard.is_some() => refusal("no kernel faulted"),
            None => refusal("no kernel faulted; --guard makes a silent stray access fault"),
            Some(_) if has_hung => refusal("a program that had to be stopped is not run again"),
            Some(_) if self.wanted.folder.join(MAIN).exists() => {
                refusal("the folder holds the launch of an earlier attempt")
            }
            Some(fault) => match fault.guilt.why_not_alone() {
                Some(why) => refusal(why),
                None => self.cut_out(trying, attempt, fault, start.elapsed())?,
            },
        };
        attempt.extraction = Some(extraction);
        Ok(())
    }

    fn cut_out(
        &self,
        trying: &Trying,
        attempt: &Attempt,
        fault: &Fault,
        took: Duration,
    ) -> Result<Extraction> {
        let notes = vec!["the program was run again, to copy the launch's inputs".into()];
        let copied = match trying.copy_launch(&fault.guilt, &attempt.added_flags, took)? {
            Ok(copied) => copied,
            Err(result) => return Ok(Extraction { result, notes, ..Extraction::default() }),
        };
        let station = trying.target.station.clone();
        let codes = code::choices(&copied, station.capability());
        if codes.is_empty() {
            let result =
                "the kernel's code was not seen when it was loaded, and is not in the dump";
            return Ok(Extraction { result: result.into(), notes, ..Extraction::default() });
        }
        let destination = folders::resolve(&self.wanted.folder);
        let parent = destination.parent().unwrap_or(&destination);
        fs::create_dir_all(parent).writing(parent)?;
        let stage = files::private_folder_in(parent)?;
        let target = Target::new(self.engine.clone(), station, Some(self.programs.clone()))?;
        let is_guarded = trying.settings.guard.is_some();
        let folder = Folder { path: stage.path(), copied: &copied, fault, is_guarded };
        let mut replays = Replays::new(&target, &folder, notes);
        let mut contents = Contents::of(&copied.capture);
        let (code, verdict) = replays.find_smallest(&codes, &mut contents)?;
        if verdict.is_ok() && self.wanted.zeroes_data {
            replays.zero_data(&mut contents)?;
        }
        let data_bytes = contents.data_bytes();
        let Replays { count, mut notes, .. } = replays;
        notes.extend(contents.notes(verdict.is_ok(), self.wanted.zeroes_data));
        let (reproduces, result) = (verdict.is_ok(), verdict.unwrap_or_else(|why| why));
        let mut extraction = Extraction {
            folder: Some(self.wanted.folder.clone()),
            reproduces,
            result,
            buffers: copied.capture.launch.regions.len(),
            data_bytes,
            replays: count,
            capability: target.station.capability(),
            notes,
            ..Extraction::default()
        };
        folder.write_memory(&contents)?;
        folder.write_extras(code, &trying.input.folder)?;
        folder.write_readme(&extraction, code, attempt, target.nvcc_build())?;
        for file in folders::walk(stage.path())? {
            extraction.bytes += file.metadata().reading(&file)?.len();
            let name = file.strip_prefix(stage.path()).unwrap_or(&file);
            extraction.files.push(name.to_string_lossy().into());
        }
        // A folder that the program has filled meanwhile is not replaced.
        let stage = stage.keep();
        if let Err(error) = fs::rename(&stage, &destination) {
            extraction.notes.push(format!("{} could not be made: {error}", destination.display()));
            extraction.folder = Some(stage);
        }
        Ok(extraction)
    }
}

fn check_disk(folder: &Path) -> Result<()> {
    files::check_room(folder, 1)?;
    let disk = rustix::fs::statvfs(folder).map_err(std::io::Error::from).writing(folder)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if free < MOST_BYTES {
        return Err(Error::machine(format!(
            "--extract may copy {}, and {} has only {} free",
            in_units(MOST_BYTES),
            folder.display(),
            in_units(free)
        )));
    }
    Ok(())
}
