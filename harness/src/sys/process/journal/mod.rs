//! Runs a program, and then puts back every file that it changed.
//!
//! The kernel holds each call that could change a file until we have a copy of it.

mod calls;
mod ledger;
mod listener;
mod other_writers;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Signal, getpid, kill_process, set_child_subreaper};

use super::stopping::PATIENCE_AFTER_KILL;
use super::{family, inherited, interrupt};
use crate::sys::error::{Error, Result};
use ledger::Ledger;
use listener::Listener;

/// What became of the files, over any number of runs.
#[derive(Default)]
pub struct Undone {
    pub runs: usize,
    /// Why this machine cannot undo a run.
    pub why_not: Option<String>,
    /// Sentences about the files that were not put back, or not safely.
    pub left: Vec<String>,
}

/// `own_folder` is the run's alone, is named in its variables, and keeps what is written there.
pub fn undoing<T: Send>(
    command: &mut Command,
    own_folder: &Path,
    undone: &mut Undone,
    run: impl FnOnce(&mut Command) -> Result<T> + Send,
) -> Result<T> {
    let _patience = interrupt::be_patient();
    let mut ledger = Ledger::new(own_folder)?;
    discard_inherited_outputs(command).map_err(Error::machine)?;
    undone.runs += 1;
    // Many systems let us read a process only while it descends from us, so we adopt the orphans.
    let _ = set_child_subreaper(Some(getpid()));
    let (sender, installed) = crossbeam_channel::bounded(1);
    let mut refusal = None;
    let finished = std::thread::scope(|scope| {
        let (has_ended, running) = io::pipe().map_err(Error::machine)?;
        // The filter stays on this thread for good, and passes to all that it starts.
        let runner = scope.spawn(move || {
            let _until_it_ends = running;
            let _ = sender.send(Listener::install());
            let finished = run(command);
            end_stragglers(own_folder);
            finished
        });
        match installed.recv().map_err(Error::machine)? {
            Ok(listener) => listener.serve(&has_ended, |call| {
                let kept = calls::change(call)
                    .and_then(|change| change.map_or(Ok(()), |change| ledger.prepare_for(change)));
                kept.map_err(|error| _ = refusal.get_or_insert(error)).is_ok()
            }),
            Err(error) => {
                undone.why_not = Some(format!("seccomp cannot hold a call here: {error}"))
            }
        }
        runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let _ = set_child_subreaper(None);
    undone.left.extend(ledger.put_back());
    // That run met an error of our making, so it shows nothing about the program.
    let spoilt =
        |error| Error::machine(format!("a further run was kept from changing a file: {error}"));
    refusal.map_or(finished, |error| Err(spoilt(error)))
}

/// Points inherited outputs, such as `3>>log`, at /dev/null: writing to them needs no call that we
/// could hold.
fn discard_inherited_outputs(command: &mut Command) -> io::Result<()> {
    // SAFETY: the calls only ask, and fail for a descriptor that has been closed.
    let is_inherited_output = |number: &i32| unsafe {
        libc::fcntl(*number, libc::F_GETFD) == 0
            && libc::fcntl(*number, libc::F_GETFL) & libc::O_ACCMODE != libc::O_RDONLY
    };
    let mut outputs = inherited::further_descriptors();
    outputs.retain(is_inherited_output);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: the closure only makes system calls, on descriptors that no Rust value owns.
    unsafe {
        command.pre_exec(move || {
            outputs.iter().for_each(|number| _ = libc::dup2(null.as_raw_fd(), *number));
            Ok(())
        })
    };
    Ok(())
}

/// A worker in a session of its own outlives the group, and would write to what has been put back.
fn end_stragglers(own_folder: &Path) {
    let start = Instant::now();
    while start.elapsed() < PATIENCE_AFTER_KILL {
        let stragglers = family::users_of(own_folder);
        if stragglers.is_empty() {
            return;
        }
        stragglers.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
        std::thread::sleep(Duration::from_millis(10));
    }
}
