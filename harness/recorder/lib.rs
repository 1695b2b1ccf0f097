//! The part of cudafault that runs inside a watched process, and writes that process's record.
//!
//! A way in gets control of a call, hooks give it a meaning, and the harness does all the judging.
//! `build.rs` compiles this with no crate, so a watched machine needs no compiler.
//!
//! The recorder is a guest. It prints nothing, uses little stack, keeps no descriptor open, holds
//! no lock while it calls the driver or the loader, and starts afresh in a forked child. The
//! exceptions: the guard and `dump.rs` call the driver under locks of their own, and `guard/ipc.rs`
//! keeps descriptors.

mod buffers;
mod call;
mod capture;
#[allow(dead_code, reason = "the harness uses the rest")]
mod captured;
mod contexts;
mod driver;
mod dump;
mod ending;
mod forks;
mod guard;
mod hash;
mod hooks;
mod late_faults;
mod launch_log;
mod ledger;
mod marks;
mod modules;
mod owners;
mod plan;
mod probe;
mod process;
mod python;
#[allow(dead_code, reason = "the harness uses the rest")]
mod record;
mod sites;
mod stack;
mod system;
mod waits;
mod ways_in;
mod writer;
