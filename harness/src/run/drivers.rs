//! Provides the driver library that a case asks for in place of the installed one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Target;
use crate::build::{Cache, install};
use crate::case::{DriverChoice, Requires};
use crate::error::{AtPath, Error, Result};
use crate::loader;

/// New enough for every supported runtime to accept.
const REAL: &str = "595.45.04";
/// Older than any kernel driver that runs CUDA 13.
const MISMATCHED: &str = "575.57.08";
const FIRST_NEWER_KERNEL: u32 = 580;

type Found = std::result::Result<Option<PathBuf>, String>;

pub struct Drivers {
    cache: Cache,
    offline: bool,
    real: OnceLock<Found>,
    mismatched: OnceLock<Found>,
}

impl Drivers {
    pub fn new(cache: Cache, offline: bool) -> Self {
        Self { cache, offline, real: OnceLock::new(), mismatched: OnceLock::new() }
    }

    fn obtain(&self, version: &str) -> Found {
        let needs = format!("needs the user-mode driver {version}");
        match install::installed_driver(&self.cache, version) {
            Some(folder) => Ok(Some(folder)),
            None if self.offline => Err(format!("{needs} (`cudafault toolkit driver {version}`)")),
            None => install::driver(&self.cache, version)
                .map(Some)
                .map_err(|it| format!("{needs}: {it}")),
        }
    }

    /// An existing folder to put first on the library path; the error is a reason to skip.
    pub fn find(&self, choice: DriverChoice, target: &Target) -> Found {
        let station = &target.station;
        match choice {
            DriverChoice::Any if station.card().is_none() && station.driver_folder.is_none() => {
                let find = || match loader::system_library("libcuda.so.1") {
                    Some(library) => Ok(library.parent().map(Into::into)),
                    None => self.obtain(REAL),
                };
                self.real.get_or_init(find).clone()
            }
            DriverChoice::Installed | DriverChoice::Any => Ok(station.driver_folder.clone()),
            DriverChoice::Stub if target.programs.stub_driver().is_none() => {
                Err("needs the toolkit's stub driver, which pip's wheels lack".into())
            }
            DriverChoice::None | DriverChoice::Stub => Ok(None),
            DriverChoice::Mismatched => {
                let kernel = station.card().and_then(|card| card.driver.kernel_version.as_ref());
                let major = kernel.and_then(|it| it.split('.').next()?.parse::<u32>().ok());
                if major.is_none_or(|major| major < FIRST_NEWER_KERNEL) {
                    return Err(format!("needs kernel driver {FIRST_NEWER_KERNEL} or later"));
                }
                self.mismatched.get_or_init(|| self.obtain(MISMATCHED)).clone()
            }
        }
    }

    /// As `find`, making in `scratch` the missing driver, the stub, or a driver without its compilers.
    pub fn provide(
        &self,
        choice: DriverChoice,
        requires: &Requires,
        target: &Target,
        scratch: &Path,
    ) -> Result<Option<PathBuf>> {
        let library = scratch.join("libcuda.so.1");
        let made = match (choice, target.programs.stub_driver()) {
            // An empty file ends the loader's search, which hides a real driver.
            (DriverChoice::None, _) => fs::write(&library, ""),
            (DriverChoice::Stub, Some(stub)) => symlink(stub, &library),
            _ => match self.find(choice, target).map_err(Error::machine)? {
                Some(folder) if requires.uses_opencl() => {
                    return target.station.fit_for_opencl(&folder, scratch).map(Some);
                }
                found => return Ok(found),
            },
        };
        made.writing(&library).map(|()| Some(scratch.into()))
    }
}
