//! Decides, before anything runs, whether a case can run here, and says why not.

use super::{Job, Session, Station, Target};
use crate::case::{Case, OpenclLayout};
use crate::error::Result;
use crate::loader;

/// What a program does to a card, as far as the safety rules care.
#[derive(Clone, Copy)]
pub struct Impact {
    pub device_fault: bool,
    pub takes_memory: bool,
}

/// The safety defaults: no Xid unasked, none under MPS, and nothing that would hurt another job.
pub fn unsafe_here(
    station: &Station,
    impact: Impact,
    options: &super::Options,
) -> Result<Option<String>> {
    let under_mps = station.card().is_some_and(|card| card.device.under_mps);
    Ok(if impact.device_fault && !options.device_faults {
        Some("raises an Xid; --device-faults runs it".into())
    } else if impact.device_fault && under_mps {
        Some("under MPS a device fault would reach other clients".into())
    } else if (impact.device_fault || impact.takes_memory) && !options.allow_busy {
        station.busy()?.map(|cause| format!("{cause}; --allow-busy runs it"))
    } else {
        None
    })
}

fn unfit_card(station: &Station, case: &Case, sanitized: bool) -> Option<String> {
    if let Some(cause) = station.why_no_card() {
        return (case.requires.gpu || sanitized).then(|| format!("needs a GPU, and {cause}"));
    }
    let device = &station.card()?.device;
    if case.requires.pageable_memory_access == Some(!device.pageable_memory_access) {
        let can = if device.pageable_memory_access { "cannot" } else { "can" };
        return Some(format!("needs a GPU that {can} reach pageable host memory"));
    }
    let size = case.card_memory?.0;
    if device.one_context_only {
        return Some("needs a second context, which the card's compute mode forbids".into());
    }
    (device.memory < size).then(|| format!("needs a card with {} MiB", size >> 20))
}

fn missing_library(target: &Target, case: &Case) -> Option<String> {
    let mut sonames = case.requires.libraries.iter().filter_map(|it| target.programs.soname(*it));
    let missing =
        sonames.find(|soname| loader::find(soname, &[target.programs.lib()]).is_none())?;
    Some(format!("needs {missing}"))
}

fn unfit_opencl(station: &Station, case: &Case) -> Result<Option<String>> {
    let Some(layout) = case.requires.opencl else { return Ok(None) };
    // Only a folder that we put on the path ourselves can be kept from a program.
    let cannot_hide = station.has_foreign_compilers() && station.driver_folder.is_none();
    if cannot_hide && layout == OpenclLayout::Gpu {
        let reason = "needs OpenCL, which crashes with a forward-compatibility package on the \
                      library path; give that with --driver-dir instead";
        return Ok(Some(reason.into()));
    }
    let first_with_gpu = station.opencl_platforms()?.iter().position(|has_gpu| *has_gpu);
    Ok(match (first_with_gpu, layout) {
        (None, _) => Some("needs an OpenCL platform with a GPU".into()),
        (Some(0), OpenclLayout::FirstPlatformWithoutGpu) => {
            Some("needs a first OpenCL platform that has no GPU".into())
        }
        _ => None,
    })
}

impl Session {
    pub fn skip_reason(&self, target: &Target, job: Job) -> Result<Option<String>> {
        let (case, station) = (self.case(job), &*target.station);
        let lacks_sanitizer = || job.sanitized && target.programs.sanitizer().is_none();
        let lacks_driver = |twin: &_| self.drivers.find(case.recipe(*twin).driver, target).err();
        let unmet = unfit_card(station, case, job.sanitized)
            .or_else(|| target.programs.cannot_build(case, station.capability()))
            .or_else(|| missing_library(target, case))
            .or_else(|| lacks_sanitizer().then(|| "needs compute-sanitizer".into()))
            .or_else(|| case.twins().iter().find_map(lacks_driver));
        if unmet.is_some() {
            return Ok(unmet);
        }
        let runs_fault = !job.sanitized || case.expect.sanitizer.is_some();
        let impact = Impact {
            device_fault: case.device_fault && runs_fault,
            takes_memory: case.card_memory.is_some(),
        };
        match unsafe_here(station, impact, &self.options)? {
            None => unfit_opencl(station, case),
            reason => Ok(reason),
        }
    }
}
