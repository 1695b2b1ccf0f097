//! The machine's GPUs. The harness never initialises CUDA: a helper process does.

mod calls;
mod card;
mod context;
mod helper;
mod nvml;
mod opencl;
mod probe;
mod protocol;
mod server;
mod sharing;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::sys::error::{Error, Result};
use crate::sys::files;
use crate::sys::folders;
use crate::sys::lock::Mode;
pub use card::{Card, Hold, Shrunk};
use helper::Helper;
pub use helper::{Launcher, own_executable};
pub use protocol::{Answer, Vendor};
use protocol::{Driver, Question};
pub use server::serve_if_asked;

/// The visible cards, or why CUDA has none. Their helper keeps the driver open while they live.
pub fn visible_cards(
    launcher: &Launcher,
    driver_folder: Option<&Path>,
) -> Result<Answer<Vec<Card>>> {
    let helper = Arc::new(Helper::start(launcher, driver_folder, &[])?);
    let driver: Driver = match helper.ask(&Question::Probe)? {
        Answer::Given(driver) => driver,
        Answer::Refused(cause) => return Ok(Answer::Refused(cause)),
    };
    if driver.devices.is_empty() {
        return Ok(Answer::Refused("the driver shows no device".into()));
    }
    let card =
        |device: &protocol::Device| Card::new(driver.clone(), device.clone(), helper.clone());
    driver.devices.iter().map(card).collect::<Result<_>>().map(Answer::Given)
}

/// For each OpenCL platform, whose GPU it has, if any. A helper of its own keeps other vendors'
/// drivers out of the one that watches the card.
pub fn opencl_platforms(
    launcher: &Launcher,
    driver_folder: Option<&Path>,
    card: &Card,
) -> Result<Vec<Option<Vendor>>> {
    let only_this_card = [("CUDA_VISIBLE_DEVICES", card.device.uuid.as_ref())];
    let helper = Helper::start(launcher, driver_folder, &only_this_card)?;
    helper.ask(&Question::OpenclPlatforms)?.required("OpenCL lists no platforms")
}

/// Has the driver leave in `cache` what it compiles for a new OpenCL context.
pub fn fill_jit_cache(
    launcher: &Launcher,
    driver_folder: Option<&Path>,
    card: &Card,
    cache: &Path,
) -> Result<()> {
    let environment = [
        ("CUDA_VISIBLE_DEVICES", card.device.uuid.as_ref()),
        ("CUDA_CACHE_DISABLE", "0".as_ref()),
        ("CUDA_CACHE_PATH", cache.as_os_str()),
    ];
    let _turn = card.take_turn(Mode::Shared)?;
    let helper = Helper::start(launcher, driver_folder, &environment)?;
    let answer = helper.ask(&Question::OpenclContext);
    helper.stop();
    match answer?.required("OpenCL gave no context")? {
        true => Ok(()),
        false => Err(Error::machine("OpenCL gave no context")),
    }
}

/// Whether the machine has an NVIDIA GPU, usable or not.
pub fn has_nvidia_card() -> bool {
    let is_nvidia_gpu = |device: &Path| {
        let read = |name| fs::read_to_string(device.join(name)).unwrap_or_default();
        read("vendor").trim() == "0x10de" && read("class").starts_with("0x03")
    };
    let is_node = |path: &Path| {
        files::name_of(path)
            .strip_prefix("nvidia")
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    folders::entries_if_any("/sys/bus/pci/devices".as_ref())
        .iter()
        .any(|device| is_nvidia_gpu(device))
        || folders::entries_if_any("/dev".as_ref()).iter().any(|path| is_node(path))
}

fn kernel_driver_version() -> Option<String> {
    let text = fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    version_in(text.lines().next()?)
}

/// The first word that looks like 580.178.04.
fn version_in(text: &str) -> Option<String> {
    let is_version = |word: &&str| {
        let parts: Vec<_> = word.split('.').map(str::parse::<u32>).collect();
        matches!(parts[..], [Ok(100..), _, ..]) && parts.iter().all(|part| part.is_ok())
    };
    text.split_whitespace().find(is_version).map(Into::into)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_driver_version_is_told_from_other_numbers() {
        let line =
            "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release 1.2";
        assert_eq!(super::version_in(line).as_deref(), Some("580.178.04"));
        assert_eq!(super::version_in("1.1"), None);
    }
}
