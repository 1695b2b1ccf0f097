//! Turns sources into observed programs, and caches each step by content.

mod cache;
mod compile;
pub mod install;
pub mod libraries;
mod link;
pub mod prebuilt;
mod roles;
pub mod toolkit;
mod wrappers;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::files::Fingerprint;
use crate::lock::Slots;
use crate::process::{self, Ending};
use crate::threads;
pub use cache::Cache;
pub use toolkit::Toolkit;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// These steer the compilers, so they are part of every cache key.
const STEERING_VARIABLES: [&str; 6] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "LIBRARY_PATH",
];

pub struct Request<'a> {
    /// The compiler's working folder. Relative sources keep `__FILE__` the same on every machine.
    pub folder: &'a Path,
    pub sources: &'a [PathBuf],
    pub flags: &'a [String],
    /// Used unless `flags` name a target.
    pub arch: &'a str,
    /// A failure whose diagnostics hold this text is the wanted result, so it is cached as well.
    pub expected_error: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// GPU calls that it makes and the observer cannot see.
    pub unobserved: Vec<String>,
}

/// The inner error is the compiler's diagnostics: a finding about the program, not the machine.
pub type Built<T = Program> = Result<std::result::Result<T, String>>;

pub struct Builder {
    pub toolkit: Toolkit,
    cache: Cache,
    host_compiler: PathBuf,
    /// Of the toolkit, the host compiler and their environment.
    tools: Fingerprint,
    slots: Slots,
    file_states: Mutex<HashMap<PathBuf, Option<String>>>,
    declarations: [OnceLock<Result<Option<wrappers::Declarations>>>; libraries::INTERFACES.len()],
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Whether these nvcc flags leave the target open.
pub fn needs_arch(flags: &[String]) -> bool {
    let has =
        |names: [&str; 2]| flags.iter().any(|flag| names.iter().any(|it| flag.starts_with(it)));
    // `-code` means nothing without `-arch`, even beside `-gencode`.
    let is_complete = has(["-gencode", "--generate-code"]) && !has(["-code", "--gpu-code"]);
    !has(["-arch", "--gpu-architecture"]) && !is_complete
}

impl Builder {
    pub fn new(toolkit: Toolkit, cache: Cache) -> Result<Self> {
        let host_compiler = host_compiler()?;
        let version = process::run(Command::new(&host_compiler).arg("--version"), TIME_LIMIT)?;
        let mut tools = Fingerprint::default();
        for tool in [&toolkit.nvcc, &toolkit.cudart, &host_compiler] {
            tools.add(tool.as_os_str().as_encoded_bytes()).add_all(compile::stamp(tool));
        }
        tools.add(&toolkit.build).add(version.stdout.lines().next().unwrap_or_default());
        for name in STEERING_VARIABLES {
            tools.add(std::env::var_os(name).unwrap_or_default().as_encoded_bytes());
        }
        let (file_states, declarations) = Default::default();
        let slots = Slots::new(cores());
        Ok(Self { toolkit, cache, host_compiler, tools, slots, file_states, declarations })
    }

    pub fn build(&self, request: &Request) -> Built {
        // Taken at the first miss and kept, or a link would queue behind every waiting compile.
        let slot = LazyCell::new(|| self.slots.take());
        let take_slot = || _ = LazyCell::force(&slot);
        let mut objects = Vec::new();
        for source in request.sources {
            match self.compile(request, source, take_slot)? {
                Ok(object) => objects.push(object),
                Err(diagnostics) => return Ok(Err(diagnostics)),
            }
        }
        self.link(request, &objects, take_slot)
    }

    /// nvcc with what both compiling and linking need. Its temporary files go to `staging`.
    fn nvcc(&self, request: &Request, staging: &Path) -> Command {
        let mut nvcc = Command::new(&self.toolkit.nvcc);
        nvcc.current_dir(request.folder).env("TMPDIR", staging).env("LC_ALL", "C");
        // g++ records this as the folder it ran in, which gives every folder one name.
        nvcc.env("PWD", "/proc/self/cwd");
        nvcc.arg("-ccbin").arg(&self.host_compiler);
        if needs_arch(request.flags) {
            nvcc.arg(format!("-arch={}", request.arch));
        }
        nvcc
    }

    /// Runs a compiler, telling a bad program from a bad machine.
    fn invoke(&self, compiler: &mut Command) -> Built<()> {
        // A program that loses its core while it holds the driver's lock stalls the whole card.
        let finished = threads::at_low_priority(|| process::run(compiler, TIME_LIMIT))?;
        let output = finished.output();
        let machine_faults = [
            "No space left on device",
            "Disk quota exceeded",
            "File size limit exceeded",
            "File too large",
            "unsupported GNU version",
            "died due to signal",
            "Killed signal terminated",
        ];
        // Indented lines quote the source, which may say anything.
        let mut own_lines = output.lines().filter(|line| !line.starts_with(' '));
        let is_machines = own_lines.any(|line| machine_faults.iter().any(|it| line.contains(it)));
        match finished.ending {
            Ending::Code(0) => Ok(Ok(())),
            Ending::Code(_) if !is_machines => Ok(Err(output)),
            ending => {
                let program = compiler.get_program().display();
                Err(Error::machine(format!(
                    "{program} failed ({ending:?}):\n{}",
                    output.trim_end()
                )))
            }
        }
    }
}

fn host_compiler() -> Result<PathBuf> {
    let named = ["NVCC_CCBIN", "CUDAHOSTCXX"].into_iter().filter_map(std::env::var_os);
    let name = named.into_iter().find(|name| !name.is_empty()).unwrap_or(OsString::from("g++"));
    let path = Path::new(&name);
    let path = if path.is_dir() { path.join("g++") } else { path.into() };
    let found = match path.components().count() {
        1 => process::find_on_path(&path.to_string_lossy()),
        _ => std::path::absolute(&path).ok().filter(|path| path.is_file()),
    };
    found.ok_or_else(|| {
        let path = path.display();
        Error::machine(format!("nvcc needs a C++ compiler, and {path} was not found; install g++"))
    })
}
