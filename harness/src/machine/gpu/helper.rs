//! The harness's end of the helper process.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::protocol::{Answer, HELPER_VARIABLE, Question, REPLY};
use crate::sys::error::{Error, Result};
use crate::sys::process::{ProcessGroup, interrupt};
use crate::sys::{loader, lock};

/// Initialising a node of eight cards without persistence mode can take a minute.
const PATIENCE: Duration = Duration::from_secs(120);
const TICK: Duration = Duration::from_millis(50);

/// How to start this executable so that it reaches `serve_if_asked`.
#[derive(Clone, Default)]
pub struct Launcher {
    pub args: Vec<String>,
}

pub struct Helper {
    /// `None` once an answer was lost, after which no later one can be trusted.
    line: Mutex<Option<(ChildStdin, Receiver<String>)>>,
    child: Arc<Mutex<Child>>,
    _group: ProcessGroup,
}

impl Helper {
    /// `environment` is added to ours; `driver_folder` goes first on the library path.
    pub fn start(
        launcher: &Launcher,
        driver_folder: Option<&Path>,
        environment: &[(&str, &OsStr)],
    ) -> Result<Self> {
        let failed = |error| Error::machine(format!("cannot start the helper process: {error}"));
        let first = driver_folder.into_iter().map(PathBuf::from);
        let path = std::env::join_paths(first.chain(loader::user_path())).map_err(Error::usage)?;
        let mut command = Command::new(own_executable());
        command.args(&launcher.args).env(HELPER_VARIABLE, "1").env("LD_LIBRARY_PATH", path);
        command.env("CUDA_CACHE_DISABLE", "1").env("CUDA_DEVICE_MAX_CONNECTIONS", "1");
        command.env_remove("CUDA_DISABLE_PTX_JIT").env_remove("CUDA_LOG_FILE");
        command.envs(environment.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped());
        // If it had our own, whoever reads that to its end would wait for the helper too.
        command.stderr(Stdio::piped());
        let group = ProcessGroup::new().map_err(failed)?;
        let mut child = group.spawn_steadfast(&mut command).map_err(failed)?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let mut stderr = child.stderr.take().expect("it is piped");
        std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::stderr()));
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(std::io::Result::ok);
            let mut replies = lines.filter_map(|line| {
                String::from_utf8_lossy(&line).strip_prefix(REPLY).map(String::from)
            });
            replies.try_for_each(|reply| sender.send(reply))
        });
        let line = Mutex::new(Some((stdin, replies)));
        Ok(Self { line, child: Arc::new(Mutex::new(child)), _group: group })
    }

    pub fn ask<T: DeserializeOwned>(&self, question: &Question) -> Result<Answer<T>> {
        let mut line = lock::guard(&self.line);
        interrupt::check()?;
        let (mut stdin, replies) = line.take().ok_or_else(died)?;
        writeln!(stdin, "{}", serde_json::json!(question)).map_err(|_| died())?;
        let start = Instant::now();
        let reply = loop {
            match replies.recv_timeout(TICK) {
                Ok(reply) => break reply,
                Err(RecvTimeoutError::Disconnected) => return Err(died()),
                Err(RecvTimeoutError::Timeout) if start.elapsed() < PATIENCE => interrupt::check()?,
                Err(RecvTimeoutError::Timeout) => {
                    return Err(Error::machine(format!("the driver did not answer {question:?}")));
                }
            }
        };
        *line = Some((stdin, replies));
        serde_json::from_str(&reply).map_err(Error::machine)
    }

    pub fn check_alive(&self) -> Result<()> {
        interrupt::check()?;
        match lock::guard(&self.child).try_wait() {
            Ok(None) => Ok(()),
            _ => Err(died()),
        }
    }

    /// Returns once its contexts and memory are gone, or it is clear that they will not go.
    pub fn stop(&self) {
        let mut child = lock::guard(&self.child);
        let _ = child.kill();
        let start = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && start.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn died() -> Error {
    Error::machine(
        "the helper process that watches the card has died; `cudafault doctor` checks the driver",
    )
}

impl Drop for Helper {
    /// Its group is killed next. The driver then takes a tenth of a second to let it go, which matters
    /// only if it has a context, and such a helper has been stopped.
    fn drop(&mut self) {
        let child = self.child.clone();
        std::thread::spawn(move || lock::guard(&child).wait());
    }
}

/// Stays valid when a rebuild replaces the file.
pub fn own_executable() -> PathBuf {
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or("/proc/self/exe".into())
}
