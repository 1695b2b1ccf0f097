//! Runs a command to its end with bounded time and memory, and leaves no process behind.

mod attended;
mod capture;
mod companion;
mod family;
mod group;
mod inherited;
pub mod interrupt;
pub mod journal;
mod outlets;
mod relay;
mod signals;
mod spool;
mod stopping;
mod supervised;
mod witness;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::sys::error::{AtPath, Error, Result};
use crate::sys::text;
pub use capture::{CUT, Capture};
pub use family::{Offspring, keep_from_cleaners, remove_when_unused};
pub use group::{ProcessGroup, members_of};
pub use inherited::{as_from_shell, input_again};
pub use outlets::{Attendance, Wanted};
pub use spool::{Spool, Spooler};
use supervised::{EXIT, Supervised};

const SAMPLING_PAUSE: Duration = Duration::from_millis(20);

/// Called with the id of its process group, again and again while an unattended program runs.
pub type Sample<'a> = &'a mut (dyn FnMut(i32) + Send);

/// What is done beside a program.
#[derive(Default)]
pub struct Beside<'a> {
    pub sample: Option<Sample<'a>>,
    /// Called when its time is up, while it still runs.
    pub at_time_limit: Option<&'a (dyn Fn() + Sync)>,
    /// Asked when an attended command has ended, unless it was told to stop.
    pub starts_again: Option<&'a (dyn Fn() -> bool + Sync)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Code(i32),
    Signal(i32),
    TimedOut,
}

/// All of stdout and of stderr, or why it could not be kept.
pub type WholeOutput = [Result<Spool>; 2];

#[derive(Clone, Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Code(0)
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or_else(|| format!("SIG{signal}"), Into::into)
}

/// Ends this process as another one ended, so that its parent cannot tell them apart.
pub fn end_as(ending: Ending) {
    match ending {
        Ending::Code(code) => std::process::exit(code),
        Ending::Signal(signal) => {
            // A core file of ours would take the place of the other's.
            let _ = rustix::process::set_dumpable_behavior(
                rustix::process::DumpableBehavior::NotDumpable,
            );
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            std::process::exit(128 + signal)
        }
        Ending::TimedOut => {}
    }
}

/// Nanoseconds on the clock that all processes of a machine share.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn can_run(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The first executable of that name on `PATH`.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let found =
        std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| can_run(file))?;
    std::path::absolute(found).ok()
}

/// What a program reads, and who sees what it prints.
#[derive(Clone, Default)]
pub struct Streams {
    /// Without it, an attended program reads our input, and any other reads nothing.
    pub stdin: Option<PathBuf>,
    pub attendance: Option<Attendance>,
}

/// Runs `command` with an empty stdin, in a process group of its own. Its output is never cut:
/// what cannot be kept is an error.
pub fn run(command: &mut Command, limit: Duration) -> Result<Finished> {
    let (finished, whole) = run_with(command, limit, &Streams::default(), Beside::default())?;
    let program = command.get_program().display();
    let [stdout, stderr] = whole.expect("it was not attended").map(|whole| match whole {
        Ok(whole) => Ok(text::from_output(&whole.to_vec())),
        Err(error) => Err(Error::machine(format!("the output of {program} {}", error.message))),
    });
    Ok(Finished { stdout: stdout?, stderr: stderr?, ..finished })
}

/// [`Finished`] has the start and the end of each stream. The whole output comes too, unless the
/// command is attended. After an interrupt, an attended command is left to end by itself, and its
/// result is still returned.
pub fn run_with(
    command: &mut Command,
    limit: Duration,
    streams: &Streams,
    Beside { sample, at_time_limit, starts_again }: Beside,
) -> Result<(Finished, Option<WholeOutput>)> {
    let at_time_limit = at_time_limit.unwrap_or(&|| ());
    interrupt::check()?;
    match &streams.stdin {
        Some(file) => command.stdin(File::open(file).reading(file)?),
        None if streams.attendance.is_some() => outlets::inherit(command, 0),
        None => command.stdin(Stdio::null()),
    };
    let program = command.get_program().to_string_lossy().into_owned();
    let cannot_run = |error: io::Error| {
        let lacks_interpreter =
            error.kind() == io::ErrorKind::NotFound && can_run(program.as_ref());
        let hint =
            "; the file is there, so its interpreter is missing, or its #! line ends in CRLF";
        Error::machine(format!(
            "cannot run {program}: {error}{}",
            if lacks_interpreter { hint } else { "" }
        ))
    };
    if let Some(attendance) = streams.attendance {
        let starts_again = starts_again.unwrap_or(&|| false);
        let finished = attended::attend(command, limit, attendance, at_time_limit, starts_again);
        return Ok((finished.map_err(cannot_run)?, None));
    }
    let (finished, whole) = supervise(command, limit, sample, at_time_limit).map_err(cannot_run)?;
    interrupt::check()?;
    Ok((finished, Some(whole)))
}

fn supervise(
    command: &mut Command,
    limit: Duration,
    sample: Option<Sample>,
    at_time_limit: &dyn Fn(),
) -> io::Result<(Finished, WholeOutput)> {
    let group = ProcessGroup::new()?;
    let child = group.spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let mut running = Supervised::new(child)?;
    let (is_running, id) = (crossbeam_channel::bounded::<()>(0), group.id());
    let in_time = std::thread::scope(|scope| {
        let (_until_it_ends, ended) = is_running;
        if let Some(sample) = sample {
            scope.spawn(move || {
                while ended.recv_timeout(SAMPLING_PAUSE).is_err_and(|error| error.is_timeout()) {
                    sample(id);
                }
            });
        }
        running.read_until(limit, |open| open[EXIT].is_none() || interrupt::check().is_err())
    });
    if !in_time {
        at_time_limit();
    }
    running.stop(|signal| group.signal(signal))?;
    running.drain();
    drop(group);
    running.finish(in_time)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Finished {
        run(Command::new("sh").args(["-c", script]), limit).unwrap()
    }

    const AMPLE: Duration = Duration::from_secs(60);

    #[test]
    fn streams_and_endings_are_kept_apart() {
        let finished = shell("echo out; echo err >&2; exit 7", AMPLE);
        assert_eq!((&*finished.stdout, &*finished.stderr), ("out\n", "err\n"));
        assert_eq!(finished.ending, Ending::Code(7));
        assert_eq!(shell("kill -SEGV $$", AMPLE).ending, Ending::Signal(11));
    }

    #[test]
    fn a_program_that_ignores_term_is_killed() {
        let finished = shell("trap '' TERM; sleep 600", Duration::from_millis(200));
        assert_eq!(finished.ending, Ending::TimedOut);
    }

    #[test]
    fn a_child_that_keeps_the_pipes_does_not_hold_up_the_verdict() {
        assert_eq!(shell("sleep 600 & echo done", AMPLE).ending, Ending::Code(0));
    }

    #[test]
    fn a_flood_is_kept_whole_and_has_an_excerpt() {
        let script = "echo first; yes | head -c 5000000; echo last";
        assert_eq!(shell(script, AMPLE).stdout.len(), 5_000_011);
        let mut command = Command::new("sh");
        let flood =
            run_with(command.args(["-c", script]), AMPLE, &Streams::default(), Beside::default());
        let flood = flood.unwrap().0.stdout;
        assert!(flood.starts_with("first\n") && flood.ends_with("last\n"));
        assert!(flood.contains("[output cut here]") && flood.len() < 70_000);
    }
}
