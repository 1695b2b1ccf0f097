//! Waits for a context's work before the context goes, which finds a fault that no call reported.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::contexts::{Context, Kind};
use crate::driver::{self, NOT_READY};
use crate::dump::{Dumps, PATIENCE_FOR_DUMP};
use crate::plan;
use crate::process::{self, IS_BUSY, Process};
use crate::record::{Entry, Total};
use crate::system::{self, locked, wait_until};

/// A kernel may wait for ever, as for a peer that has gone, and must not keep the process alive.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Exit,
    EndOfContext,
    /// Any other occasion, on which only a fault is worth recording.
    Precaution,
}

/// Exit handlers run last first, so one that is added now runs before the driver's shutdown.
pub fn add_exit_handler(process: &Process) {
    extern "C" fn at_exit() {
        let process = process::existing().filter(|_| !IS_BUSY.get());
        if let Some(process) = process.filter(|process| process.is_probe_due.swap(false, Relaxed)) {
            before_exit(process, Occasion::Exit);
        }
    }
    process.is_probe_due.store(true, Relaxed);
    system::atexit(at_exit);
}

pub fn before_exit(process: &Process, occasion: Occasion) {
    // Link-time wrappers do not see what libraries launch, so every context may have worked.
    let is_blind = plan::get().is_linked && occasion == Occasion::Exit;
    IS_BUSY.set(true);
    let log_start = driver_log_size();
    let current = if is_blind { process.current_context() } else { driver::current_context() };
    let is_out_of_reach =
        |context: &Context| context.kind == Kind::Found && context.handle != current;
    if is_blind || locked(&process.contexts).0.iter().any(is_out_of_reach) {
        adopt_primary_contexts(process);
    }
    disown_log(process, log_start);
    settle(process, occasion, |context| is_blind || context.has_worked);
    IS_BUSY.set(false);
}

/// Retains each active primary context and never releases it, since that release could be the last.
fn adopt_primary_contexts(process: &Process) {
    let states = (0..).map_while(|device| Some((device, driver::is_primary_active(device)?)));
    for (device, _) in states.filter(|(_, is_active)| *is_active) {
        let mut handle = 0;
        if driver::retain_primary(&mut handle, device) == 0 {
            process.change_contexts(|contexts| contexts.entry(handle, device).kind = Kind::Primary);
        }
    }
}

/// Waits for each chosen context, and records its answer.
pub fn settle(process: &Process, occasion: Occasion, is_chosen: impl Fn(&Context) -> bool) {
    // Waiting would break a capture.
    if process.is_capturing() && occasion != Occasion::Exit {
        return;
    }
    let chosen = locked(&process.contexts).matching(is_chosen);
    for Context { handle, kind, device, .. } in chosen {
        if kind == Kind::Found && handle != driver::current_context() {
            continue;
        }
        let (log_start, tick, faults) =
            (driver_log_size(), process.next_tick() - 1, process.faults());
        let status = driver::within(handle, || {
            // A program that we built has a time limit, so it can be waited for in full. That wait
            // also flushes what its kernels printed.
            let is_patient = plan::get().is_linked && occasion == Occasion::Exit;
            let status = if is_patient { driver::synchronize() } else { wait_for(process, handle) };
            match process.true_status(status, faults) {
                0 => process.find_late_fault(|context| context.is_unproven),
                status => status,
            }
        });
        disown_log(process, log_start);
        let answer = Entry::Probe { status: status as u64, is_at_exit: occasion == Occasion::Exit };
        let is_worth_recording = occasion != Occasion::Precaution || driver::is_sticky(status);
        if is_worth_recording && process.record.add(&answer).is_none() {
            process.record.count(Total::Lost);
        }
        process.change_contexts(|contexts| {
            let context = contexts.entry(handle, device);
            context.has_worked &= occasion == Occasion::Precaution;
            if context.was_full && occasion != Occasion::Precaution {
                process.record.count(Total::Unproven);
            }
            if status == 0 || driver::is_sticky(status) {
                context.finish(None, tick);
            }
        });
    }
}

/// Keeps what `work` adds to the driver's log from being taken for the program's.
pub fn unlogged<T>(process: &Process, work: impl FnOnce() -> T) -> T {
    let start = driver_log_size();
    (work(), disown_log(process, start)).0
}

fn disown_log(process: &Process, start: u64) {
    let end = driver_log_size();
    if end > start {
        process.record.add(&Entry::OwnLog { start, end });
    }
}

fn driver_log_size() -> u64 {
    let log = std::env::var_os("CUDA_LOG_FILE").and_then(|file| std::fs::metadata(file).ok());
    log.map_or(0, |log| log.len())
}

fn wait_for(process: &Process, context: usize) -> i32 {
    let mut event = 0;
    let mut status = driver::create_event(&mut event, driver::NO_TIMING);
    if status != 0 {
        return status;
    }
    // Before CUDA 12.5 an event can wait only for the streams that block.
    if driver::record_context(context, event) != 0 {
        status = driver::record_event(event, 0);
    }
    if status == 0 {
        let mut has_ended = || {
            status = driver::query_event(event);
            status != NOT_READY
        };
        // The card stands still while its state is collected.
        let is_collecting = || process.dumps.as_ref().is_some_and(Dumps::is_collecting);
        if !wait_until(PATIENCE, &mut has_ended) && is_collecting() {
            wait_until(PATIENCE_FOR_DUMP, || !is_collecting());
            wait_until(PATIENCE, has_ended);
        }
    }
    driver::destroy_event(event);
    status
}
