//! Tells a watched program's own failures and leaks from its runtime's and its frameworks'.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::owners::{is_binding, is_driver_or_runtime, is_packaged};
use super::reader::{ProcessRecord, Site, Stack};
use super::record::{Event, RISES_OF_GROWTH};
use crate::model::error_codes;
use crate::model::observation::Leak;
use crate::program::libraries::{self, Author};
use crate::sys::files;

pub const OUT_OF_MEMORY: i32 = 2;
const DEINITIALISED: i32 = 4;
pub const INVALID_CONTEXT: i32 = 201;
const NOT_FOUND: i32 = 500;

/// Where a framework's libraries lie outside `site-packages`, as under conda.
const FRAMEWORKS: [&str; 6] = ["torch", "c10", "xla", "tensorflow", "onnxruntime", "cudf"];
/// Triton compiles these into its cache when it first runs.
const TRITONS: [&str; 2] = ["cuda_utils.", "__triton_launcher."];

/// A site, and the process that it is in.
pub type Found<'a> = (&'a ProcessRecord, &'a Site);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    Failure,
    /// Worth a note at most.
    Handled,
}

/// Whether a module is the system's, NVIDIA's or a package's.
pub fn is_installed(module: &Path) -> bool {
    let name = files::name_of(module);
    let stem = name.strip_prefix("lib").and_then(|name| name.split(".so").next());
    let is_known = |stem: &str| {
        libraries::author_of(stem) != Author::User
            || FRAMEWORKS.iter().any(|start| stem.starts_with(start))
    };
    is_packaged(module)
        || TRITONS.iter().any(|start| name.starts_with(start))
        || stem.is_some_and(is_known)
        || ["/usr/lib", "/usr/lib64", "/lib", "/lib64"]
            .iter()
            .any(|system| module.starts_with(system))
}

pub fn asks_for_last_error(call: &str) -> bool {
    matches!(call, "cudaGetLastError" | "cudaPeekAtLastError")
}

impl Stack {
    /// The same for two calls from the same lines, whatever way they then took through the runtime.
    fn outside_cuda(&self) -> Self {
        let native = self.native.iter().filter(|(module, _)| !is_driver_or_runtime(module));
        Self { native: native.cloned().collect(), python: self.python.clone() }
    }
}

impl Site {
    /// Whether it is the user's code, rather than a library, that gets the call's result.
    pub fn is_users(&self) -> bool {
        let mut modules = self.stack.native.iter().map(|(module, _)| module);
        self.is_linked
            || modules
                .find(|module| !is_driver_or_runtime(module))
                .is_none_or(|caller| !is_installed(caller) || is_binding(caller))
    }

    pub fn tally(&self) -> Option<Leak> {
        let is_tallied = self.event == Event::Made && self.calls > 0;
        is_tallied.then(|| Leak {
            call: self.call.clone(),
            made: self.calls,
            released: self.released.min(self.calls),
            bytes: self.live_bytes,
        })
    }

    /// As [`tally`](Self::tally), less reserved addresses, which are not memory.
    pub fn memory_tally(&self) -> Option<Leak> {
        let tally = self.tally()?;
        Some(Leak { bytes: tally.bytes * u64::from(tally.call != "cuMemAddressReserve"), ..tally })
    }

    /// Whether its live objects kept reaching new peaks, over half of the work and to near its end.
    pub fn grows_in(&self, process: &ProcessRecord) -> bool {
        // A framework loads code as it meets new operations and shapes.
        let is_compiling = self.call.starts_with("cuModuleLoad") && !self.is_users();
        !is_compiling
            && self.rises >= RISES_OF_GROWTH
            && self.last_rise.saturating_sub(self.first_rise) >= process.work / 2
            && self.last_rise >= process.work - process.work / 4
    }

    /// What a runtime or a library does in every healthy run.
    fn is_routine(&self, code: i32) -> bool {
        let call = self.call.as_str();
        // The libraries give these numbers other meanings.
        let is_cudas = call.starts_with("cuda") || libraries::has_prefix(call, "cu");
        match code {
            _ if self.is_linked || !is_cudas || error_codes::is_sticky(code) => false,
            _ if matches!(call, "cuGetProcAddress" | "cuGetErrorName" | "cuGetErrorString") => true,
            INVALID_CONTEXT => call.starts_with("cuCtxGet") || self.retried >= self.calls,
            DEINITIALISED => !(self.is_users() && call.starts_with("cuda")),
            _ => false,
        }
    }
}

/// The failing calls of one process, each with its weight.
fn weigh(
    process: &ProcessRecord,
    has_succeeded: bool,
) -> impl Iterator<Item = (Found<'_>, Weight)> {
    let mut last_success = HashMap::new();
    let has_refusal = process.sites.iter().any(|site| site.event == Event::Failed(OUT_OF_MEMORY));
    let allocates =
        |site: &&Site| has_refusal && matches!(site.event, Event::Made | Event::Allocated);
    for site in process.sites.iter().filter(allocates) {
        let latest: &mut u64 = last_success.entry(site.stack.outside_cuda()).or_default();
        *latest = site.latest.max(*latest);
    }
    process.sites.iter().filter_map(move |site| {
        let Event::Failed(code) = site.event else { return None };
        let is_retried = || {
            last_success.get(&site.stack.outside_cuda()).is_some_and(|latest| *latest > site.latest)
        };
        let is_question = code == NOT_FOUND || site.call.starts_with("cuPointerGetAttribute");
        let is_handled = has_succeeded
            && !site.failure.as_ref()?.is_sticky()
            && (!site.is_users() || is_question || code == OUT_OF_MEMORY && is_retried());
        (!site.is_routine(code)).then_some((
            (process, site),
            if is_handled { Weight::Handled } else { Weight::Failure },
        ))
    })
}

/// In the order in which they first failed.
pub fn failures(processes: &[ProcessRecord], has_succeeded: bool) -> Vec<(Found<'_>, Weight)> {
    let mut found =
        Vec::from_iter(processes.iter().flat_map(|process| weigh(process, has_succeeded)));
    found.sort_by_key(|((_, site), _)| site.time);
    // Asking for the last error is how a handled one is cleared.
    let mut handled = HashSet::new();
    found.retain(|((process, site), weight)| {
        let error = (process.pid, site.event);
        let clears = asks_for_last_error(&site.call) && handled.contains(&error);
        handled.extend((*weight == Weight::Handled).then_some(error));
        !clears
    });
    found
}

pub fn sites(processes: &[ProcessRecord]) -> impl Iterator<Item = Found<'_>> {
    processes.iter().flat_map(|process| process.sites.iter().map(move |site| (process, site)))
}

/// What is left at such a site is a leak: it is the user's, and its process had the chance to release it.
pub fn is_answerable((process, site): Found) -> bool {
    site.is_linked || process.has_exited && site.is_users()
}
