//! A case file's contents.

mod expect;
mod guard;
mod parse;
mod requires;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::tolerance::Tolerance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use expect::{Expect, ExpectedCall, SanitizerTool};
pub use guard::{GuardKey, GuardSide, NOTHING};
pub use parse::{SIZE_LIMIT, parse};
pub use requires::{Attribute, AttributeValue, ComputeMode, Library, OpenclLayout, Requires};
pub use values::{ByteSize, CaseId, Errors, Percent, USABLE, VersionRange};

/// A CUDA fault: why it happens, how to fix it, and how to tell that it still reproduces.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(skip)]
    pub id: CaseId,
    #[serde(skip)]
    pub has_fixed_source: bool,
    /// It runs only under a filter that asks for it.
    #[serde(skip)]
    pub is_on_request: bool,
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    pub format: u32,
    /// One line that names the mistake.
    pub title: String,
    /// Why it happens, in Markdown. A healthy case needs none.
    #[serde(default)]
    pub cause: String,
    /// What to do, in Markdown. A healthy case needs none.
    #[serde(default)]
    pub fix: String,
    /// Whether a kernel faults, which raises an Xid. Such a case runs only with `--device-faults`.
    /// A case that expects a sticky error always counts as one.
    pub device_fault: bool,
    /// NVIDIA leaves this behaviour undefined: it is observed, not promised.
    #[serde(default)]
    pub undefined: bool,
    /// Words that point to this case when a log holds them.
    #[serde(default)]
    pub clues: Vec<String>,
    /// Extra nvcc flags. Paths are relative to the suite.
    #[serde(default)]
    pub flags: Vec<String>,
    /// The target to build for instead of the card's, such as "sm_80", or "compute_80" for PTX alone.
    pub arch: Option<String>,
    /// The program's arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// A file that the program reads as its input, relative to the suite.
    pub stdin: Option<PathBuf>,
    /// Further files, relative to the suite. Sources among them are built into both twins, and an
    /// edit to any makes the snapshot stale, unless one lies outside `kernels/`.
    #[serde(default)]
    pub sources: Vec<PathBuf>,
    /// "stub" is the toolkit's, "any" is a real one even on a machine without a card, and
    /// "mismatched" is 575.57.08 over a newer kernel driver.
    #[serde(default)]
    pub driver: DriverChoice,
    /// Seconds that one run may take, a week at most.
    #[serde(default = "default_timeout")]
    #[schemars(range(min = 1, max = LONGEST_TIMEOUT))]
    pub timeout: u64,
    /// Leave only this much of the card free. The program's context takes about 0.5 GiB of that.
    pub card_memory: Option<ByteSize>,
    /// `false` runs without CUDA_DEVICE_MAX_CONNECTIONS=1, which serialises streams.
    #[serde(default = "yes")]
    pub tuning: bool,
    /// Parts of the faulty run that vary, and stay out of the snapshot.
    #[serde(default)]
    pub racy: Vec<RacyPart>,
    /// An existing program to run instead of building one.
    pub command: Option<Vec<String>>,
    /// Watch the command's calls, leaks and context, so that they can be expected and are in the snapshot.
    #[serde(default)]
    pub observe: bool,
    /// Put an unmapped page at the end of each buffer, or at its start. It needs --device-faults.
    pub guard: Option<GuardKey>,
    /// Chooses the buffers that the guard follows, where there are too many for all.
    #[serde(default)]
    pub guard_seed: u64,
    /// How far the numbers in stdout and stderr may move.
    pub tolerance: Option<Tolerance>,
    #[serde(default)]
    pub thresholds: Thresholds,
    #[serde(default)]
    pub fixed: FixedOverrides,
    #[serde(default)]
    pub requires: Requires,
    #[serde(default)]
    pub expect: Expect,
}

/// A week, in seconds.
pub const LONGEST_TIMEOUT: u64 = 604_800;

/// By how much `diff` lets a cost rise on one card. A case that sets one has the card to itself.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// From the program's start to its end.
    pub time: Option<Percent>,
    /// The most memory that it holds on the card.
    pub gpu_memory: Option<Percent>,
}

impl Thresholds {
    pub fn are_set(self) -> bool {
        self.time.is_some() || self.gpu_memory.is_some()
    }
}

fn default_timeout() -> u64 {
    30
}

fn yes() -> bool {
    true
}

/// Keys that differ for the fixed twin.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FixedOverrides {
    /// Its nvcc flags.
    pub flags: Option<Vec<String>>,
    /// The target that it is built for.
    pub arch: Option<String>,
    /// Its arguments.
    pub args: Option<Vec<String>>,
    /// Its variables.
    pub env: Option<BTreeMap<String, String>>,
    pub driver: Option<DriverChoice>,
    /// Its command.
    pub command: Option<Vec<String>>,
}

/// The driver library that the program finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DriverChoice {
    #[default]
    Installed,
    None,
    Stub,
    Any,
    Mismatched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RacyPart {
    Stdout,
    Stderr,
    Exit,
    Echoes,
    Leaks,
    DriverLog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Twin {
    Fault,
    Fixed,
}

impl Twin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fault => "fault",
            Self::Fixed => "fixed",
        }
    }
}

/// How one twin is built and run.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// The files to compile, relative to the suite; none for a command.
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub arch: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub driver: DriverChoice,
    pub command: Option<Vec<String>>,
}

impl Case {
    pub fn file(&self) -> PathBuf {
        format!("cases/{}.toml", self.id).into()
    }

    pub fn fixed_source(&self) -> PathBuf {
        format!("kernels/{}.fixed.cu", self.id).into()
    }

    /// Without a source of its own, the twin is the same program under the keys of `[fixed]`.
    pub fn source(&self, twin: Twin) -> PathBuf {
        match twin {
            Twin::Fixed if self.has_fixed_source => self.fixed_source(),
            _ => format!("kernels/{}.cu", self.id).into(),
        }
    }

    /// Whether its calls and leaks are seen.
    pub fn is_observed(&self) -> bool {
        self.command.is_none() || self.observe || self.is_guarded()
    }

    pub fn guard_side(&self) -> Option<GuardSide> {
        self.guard.and_then(GuardKey::side)
    }

    /// Whether its plain run is guarded.
    pub fn is_guarded(&self) -> bool {
        self.guard_side().is_some()
    }

    /// Whether `--guard` gives it a run of its own.
    pub fn has_guard_recording(&self) -> bool {
        self.expect.guard.is_some() && !self.is_guarded()
    }

    /// Whether its plain run may raise an Xid, as a guarded one does if a bug comes back.
    pub fn may_fault(&self) -> bool {
        self.device_fault || self.is_guarded()
    }

    /// What a command that is not watched says of its failure.
    pub fn complaint(&self) -> Option<&str> {
        self.expect.stderr.as_deref().filter(|_| !self.is_observed())
    }

    /// What the user sees, in a few words.
    pub fn symptom(&self) -> String {
        let has_failed = self.expect.exit_code.is_some_and(|code| code != 0);
        let found = self.expect.guard_finding().filter(|_| self.is_guarded());
        found
            .or(self.complaint().filter(|_| has_failed))
            .map_or_else(|| self.expect.symptom(), Into::into)
    }

    /// Whether `function` fails or leaks in the case, or the case's text names the function.
    pub fn concerns(&self, function: &str) -> bool {
        let calls = self.expect.calls.iter().map(|expected| &expected.call);
        let texts = [&self.title, &self.cause, &self.fix];
        let mut all = calls.chain(&self.expect.leaks).chain(&self.clues).chain(texts);
        all.any(|words| crate::sys::text::find_word(words, function).is_some())
    }

    pub fn has_fixed(&self) -> bool {
        self.has_fixed_source || self.fixed != FixedOverrides::default()
    }

    /// The keys that are set and can have no effect, since a command is not built.
    pub fn idle_keys(&self) -> Vec<&'static str> {
        let keys = [
            ("flags", !self.flags.is_empty() || self.fixed.flags.is_some()),
            ("arch", self.arch.is_some() || self.fixed.arch.is_some()),
        ];
        keys.iter()
            .filter(|(_, is_set)| *is_set && self.command.is_some())
            .map(|(key, _)| *key)
            .collect()
    }

    /// A command needs a toolkit only for its version, its libraries or its stub driver.
    pub fn needs_toolkit(&self) -> bool {
        let uses_stub = |twin: &Twin| self.recipe(*twin).driver == DriverChoice::Stub;
        self.command.is_none()
            || self.requires.toolkit.is_some()
            || !self.requires.libraries.is_empty()
            || self.twins().iter().any(uses_stub)
    }

    pub fn twins(&self) -> &'static [Twin] {
        if self.has_fixed() { &[Twin::Fault, Twin::Fixed] } else { &[Twin::Fault] }
    }

    pub fn recipe(&self, twin: Twin) -> Recipe {
        let own = if twin == Twin::Fixed { self.fixed.clone() } else { FixedOverrides::default() };
        let command = own.command.or_else(|| self.command.clone());
        let is_compiled = |path: &&PathBuf| {
            let extension = path.extension().unwrap_or_default();
            ["cu", "cpp", "cc", "cxx", "c"].iter().any(|known| extension == *known)
        };
        let further = self.sources.iter().filter(is_compiled).cloned();
        Recipe {
            sources: match command {
                Some(_) => Vec::new(),
                None => [self.source(twin)].into_iter().chain(further).collect(),
            },
            flags: own.flags.unwrap_or_else(|| self.flags.clone()),
            arch: own.arch.or_else(|| self.arch.clone()),
            args: own.args.unwrap_or_else(|| self.args.clone()),
            env: own.env.unwrap_or_else(|| self.env.clone()),
            driver: own.driver.unwrap_or(self.driver),
            command,
        }
    }
}
