//! How the recorder gets control of a call. No way in knows what a call means.
//!
//! The recorder stands in for the driver or for OpenCL, under their names, and points import tables
//! at its stubs. A program that we built asks it for stubs, through `linked.cpp`.

mod by_path;
mod gate;
mod imports;
mod nestings;
mod slots;
mod stubs;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use crate::{driver, ending, hooks, plan, process};
use slots::Target;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    if let Some(folder) = plan::get().folder {
        process::open_channel(folder);
        slots::bind_exports();
        by_path::divert();
        imports::divert();
    }
}

/// Starts the record of a program that has link-time wrappers.
///
/// # Safety
/// `folder` is a terminated string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cudafault_start(folder: *const c_char) {
    // SAFETY: the caller's promise.
    process::open_channel(OsStr::from_bytes(unsafe { CStr::from_ptr(folder) }.to_bytes()).as_ref());
    process::start(ending::watch);
}

/// What a link-time wrapper is to jump to, in place of `real`.
///
/// # Safety
/// `symbol` is a terminated string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cudafault_stand_in(symbol: *const c_char, real: usize) -> usize {
    // SAFETY: the caller's promise.
    let symbol = unsafe { CStr::from_ptr(symbol) };
    // Where we stand in for the driver too, `real` would bring the call back here.
    let real = driver::target_of(symbol).unwrap_or(real);
    slots::stand_in(&symbol.to_string_lossy(), Target::Linked(real)).unwrap_or(real)
}

/// A framework calls this with 1 before it turns its pool on for a while, and with -1 afterwards.
#[unsafe(no_mangle)]
extern "C" fn cudafault_pause_guard(change: c_int) {
    hooks::guard::PAUSES.fetch_add(change as usize, Relaxed);
}
