//! Runs a command as if the user had typed it: in our process group, with our streams and signals.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Pid, kill_process};

use super::inherited::Inherited;
use super::outlets::{Attendance, Outlets};
use super::signals::Signals;
use super::stopping;
use super::{Ending, Finished, companion, family, interrupt, relay, witness};

/// What people and schedulers end a job with.
const SENT_TO_STOP: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];

#[used]
// SAFETY: the loader calls each function of this section once, before there is a second thread.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    Inherited::get();
    companion::serve_if_asked(relay::ROLE, relay::serve);
    companion::serve_if_asked(witness::ROLE, witness::serve);
    companion::serve_if_asked(family::SWEEPER, family::sweep);
}

pub(super) fn attend(
    command: &mut Command,
    limit: Duration,
    attendance: Attendance,
    at_time_limit: &dyn Fn(),
    starts_again: &dyn Fn() -> bool,
) -> io::Result<Finished> {
    let outlets = Outlets::connect(command, attendance)?;
    let mut signals = Signals::catch(command)?;
    let start = Instant::now();
    let ending = loop {
        let mut child = command.spawn()?;
        let left = limit.saturating_sub(start.elapsed());
        let Some(status) = wait(&mut child, left, &mut signals)? else {
            at_time_limit();
            break stop(&mut child, &mut signals).map(|()| Ending::TimedOut)?;
        };
        let signal = status.signal().unwrap_or(0);
        if SENT_TO_STOP.contains(&signal) || interrupt::check().is_err() || !starts_again() {
            break status.code().map_or(Ending::Signal(signal), Ending::Code);
        }
    };
    Outlets::let_go(command);
    drop(signals);
    let [stdout, stderr] = outlets.into_texts();
    Ok(Finished { ending, stdout, stderr })
}

fn wait(
    child: &mut Child,
    limit: Duration,
    signals: &mut Signals,
) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let (status, left) = (child.try_wait()?, limit.saturating_sub(start.elapsed()));
        if status.is_some() || left.is_zero() {
            return Ok(status);
        }
        signals.pass_on(Pid::from_child(child), left);
    }
}

fn stop(child: &mut Child, signals: &mut Signals) -> io::Result<()> {
    let family = family::with_descendants(Pid::from_child(child));
    let mut status = None;
    for (signal, patience) in stopping::STEPS {
        family.iter().for_each(|pid| _ = kill_process(*pid, signal));
        status = wait(child, patience, signals)?;
    }
    status.map(drop).ok_or_else(stopping::stuck)
}
