//! Gets a GPU core dump of a fault, and leaves the program the error that it would have got.
//!
//! The driver is told not to abort. It then writes the dump, lets the card run on for some
//! milliseconds, and only then poisons the context. A wait that ends in between returns success,
//! so each wait looks for a dump. No error reaches the program until the dump is whole, since the
//! program may then abort, or tear down what the driver is still reading.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use crate::driver::{self, NOT_FOUND, is_sticky};
use crate::system::{self, locked, wait_until};
use crate::{capture, forks, plan, record};

const ASSERT: i32 = 710;
const LAUNCH_FAILED: i32 = 719;
/// For a driver that shows no sign of making a dump, or of poisoning the context after one.
const PATIENCE: Duration = Duration::from_secs(3);
pub const PATIENCE_FOR_DUMP: Duration = Duration::from_secs(300);

pub struct Dumps {
    file: PathBuf,
    terminated: CString,
    is_refused: AtomicBool,
    /// How many faults have been dealt with.
    faults: AtomicU32,
    /// The last fault was a failed assertion, which after a dump the driver reports as a plain
    /// launch failure.
    was_assertion: AtomicBool,
    /// The driver dumped a fault and never reported it, so every wait must.
    is_unreported: AtomicBool,
    turn: Mutex<()>,
    /// When a call that waits for nothing is next to look for a dump.
    next_look: AtomicU64,
    /// The driver's debugger is loaded already, so its presence is no sign of a new dump.
    has_seen_debugger: AtomicBool,
}

fn set<T>(attribute: i32, mut value: T) -> i32 {
    // SAFETY: the driver reads the value as the attribute's type, whose size it is told.
    let value = unsafe { &mut *(&raw mut value).cast() };
    driver::set_dump_attribute(attribute, value, &mut size_of::<T>())
}

fn set_path(attribute: i32, path: &Path) -> i32 {
    let mut terminated = [path.as_os_str().as_bytes(), b"\0"].concat();
    // SAFETY: the driver reads as many bytes as it is told.
    let value = unsafe { &mut *terminated.as_mut_ptr().cast() };
    driver::set_dump_attribute(attribute, value, &mut terminated.len())
}

fn own_file(folder: &Path) -> PathBuf {
    folder.join(std::process::id().to_string())
}

/// Uses the API: environment variables would also reach unwatched processes, and make them abort.
fn ask_for_small_dumps(file: &Path) -> i32 {
    const ABORTS: i32 = 2;
    const LIGHTWEIGHT: i32 = 3;
    const FILE: i32 = 5;
    const FLAGS: i32 = 7;
    const NO_MEMORY_AND_NO_ABORT: u32 = 0b11_1111;
    const UNRELOCATED_CODE: u32 = 1;
    let kept = if capture::request().is_some() { UNRELOCATED_CODE } else { 0 };
    // Before CUDA 12.5 there are no flags.
    let mut status = set(FLAGS, NO_MEMORY_AND_NO_ABORT & !kept);
    if status != 0 {
        status = set(LIGHTWEIGHT, true).max(set(ABORTS, false));
    }
    if status == 0 { set_path(FILE, file) } else { status }
}

/// Has the driver make a pipe, and dump the running kernels when something is written to that.
/// The driver then dumps faults too, whatever it was told, so this must follow [`Dumps::arm`].
pub fn open_pipe(folder: &Path) {
    const ON_DEMAND: i32 = 4;
    const PIPE: i32 = 6;
    // The pipe cannot be named a second time, and `cuInit` may be called again.
    static IS_OPEN: AtomicBool = AtomicBool::new(false);
    if !IS_OPEN.swap(true, Relaxed) && set_path(PIPE, &own_file(folder)) == 0 {
        set(ON_DEMAND, true);
    }
}

fn was_demanded() -> bool {
    let name = record::demand_name(std::process::id());
    plan::get().dump_pipes.is_some_and(|folder| folder.join(name).exists())
}

impl Dumps {
    pub fn in_folder(folder: &Path) -> Self {
        let file = own_file(folder);
        let terminated = CString::new(file.as_os_str().as_bytes()).unwrap_or_default();
        let (is_refused, faults, was_assertion, is_unreported, turn) = Default::default();
        let (next_look, has_seen_debugger) = Default::default();
        Self {
            file,
            terminated,
            is_refused,
            faults,
            was_assertion,
            is_unreported,
            turn,
            next_look,
            has_seen_debugger,
        }
    }

    pub fn arm(&self) {
        const ON_EXCEPTION: i32 = 1;
        let mut status = ask_for_small_dumps(&self.file);
        if status == 0 {
            status = set(ON_EXCEPTION, true);
        }
        self.is_refused.store(status != 0 && status != NOT_FOUND, Relaxed);
        self.has_seen_debugger.store(self.is_collecting(), Relaxed);
    }

    pub fn faults(&self) -> u32 {
        self.faults.load(SeqCst)
    }

    /// The driver loads its debugger when it starts on its first dump.
    pub fn is_collecting(&self) -> bool {
        let mut is_loaded = false;
        forks::each_module(&mut |module| {
            is_loaded = module.name().to_string_lossy().contains("libcudadebugger");
            !is_loaded
        });
        is_loaded && self.faults() == 0 && !system::exists(&self.terminated)
    }

    /// Calls `wait` if a dump has begun. Looking takes microseconds, so it is done only now and then.
    pub fn if_begun(&self, wait: impl FnOnce()) {
        const NANOSECONDS_BETWEEN_LOOKS: u64 = 50_000_000;
        let now = system::roughly_now();
        if now < self.next_look.load(Relaxed) {
            return;
        }
        let is_collecting = !self.has_seen_debugger.load(Relaxed) && self.is_collecting();
        if (is_collecting || system::exists(&self.terminated)) && !was_demanded() {
            wait();
        }
        self.has_seen_debugger.fetch_or(is_collecting, Relaxed);
        self.next_look.store(now + NANOSECONDS_BETWEEN_LOOKS, Relaxed);
    }

    /// What a wait that has succeeded is to return. `faults` is from before it began.
    pub fn after_success(&self, faults: u32, contexts: impl FnOnce() -> Vec<usize>) -> i32 {
        let is_suspect = system::exists(&self.terminated)
            || self.faults() != faults
            || self.is_unreported.load(Relaxed);
        if !is_suspect || was_demanded() {
            return 0;
        }
        let _turn = locked(&self.turn);
        let mut elsewhere = 0;
        if system::exists(&self.terminated) {
            let contexts = contexts();
            self.take(|| {
                let mut answers = contexts
                    .iter()
                    .map(|context| driver::within(*context, || driver::query_stream(0)));
                elsewhere = answers.find(|status| is_sticky(*status)).unwrap_or(0);
                elsewhere != 0 || is_sticky(driver::synchronize())
            });
        }
        let own = if driver::current_context() == 0 { elsewhere } else { driver::synchronize() };
        self.as_undumped(match own {
            _ if is_sticky(own) => own,
            _ if self.is_unreported.load(Relaxed) => LAUNCH_FAILED,
            _ => 0,
        })
    }

    /// What a call that got a sticky error is to return.
    pub fn after_fault(&self, status: i32) -> i32 {
        let _turn = locked(&self.turn);
        let is_written = || system::exists(&self.terminated);
        let is_due = self.faults() == 0 && !self.is_refused.load(Relaxed);
        if is_due && !wait_until(PATIENCE, is_written) {
            wait_until(PATIENCE_FOR_DUMP, || !self.is_collecting());
        }
        if is_due || is_written() {
            self.take(|| true);
        }
        self.as_undumped(status)
    }

    fn as_undumped(&self, status: i32) -> i32 {
        if status == LAUNCH_FAILED && self.was_assertion.load(Relaxed) { ASSERT } else { status }
    }

    /// Moves the dump aside once it is whole and its fault is reported, so that a later one shows.
    fn take(&self, is_reported: impl FnMut() -> bool) {
        wait_until(PATIENCE_FOR_DUMP, || !is_open(&self.file));
        self.was_assertion.store(holds_assertion(&self.file) == Some(true), Relaxed);
        self.is_unreported.fetch_or(!wait_until(PATIENCE, is_reported), Relaxed);
        wait_until(PATIENCE, are_drivers_threads_at_rest);
        let number = self.faults.fetch_add(1, SeqCst);
        let _ = fs::rename(&self.file, self.file.with_extension(number.to_string()));
    }
}

/// The fault is reported while the driver's event thread is still in the driver's debugger, which
/// an exit would destroy under that thread. At rest, the first `cuda-EvtHandlr` thread polls, and
/// the later ones, which are the debugger's, all sleep.
fn are_drivers_threads_at_rest() -> bool {
    const POLLS: &[&str] = if cfg!(target_arch = "aarch64") { &["73"] } else { &["7", "271"] };
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let mut drivers = threads.map(|thread| thread.path()).filter(|thread| {
        fs::read(thread.join("comm")).is_ok_and(|name| name.starts_with(b"cuda-EvtHandlr"))
    });
    let call_of = |thread: PathBuf| fs::read_to_string(thread.join("syscall")).ok();
    let is_polling = |call: String| POLLS.contains(&call.split(' ').next().unwrap_or_default());
    drivers.next().and_then(call_of).is_none_or(is_polling)
        && drivers.filter_map(call_of).all(|call| !call.starts_with("running"))
}

fn is_open(file: &Path) -> bool {
    let mut descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|open| open == file))
}

/// Reads the dump's tables of multiprocessors and of threads, which `cudacoredump.h` describes.
fn holds_assertion(dump: &Path) -> Option<bool> {
    const ASSERTION: u64 = 12;
    let file = File::open(dump).ok()?;
    let number = |at: u64, size: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..size], at).ok().map(|()| u64::from_le_bytes(bytes))
    };
    // The headers of the sections end the file.
    for header in (number(40, 8)?..file.metadata().ok()?.len()).step_by(64) {
        let exception_at = match number(header + 4, 4)? {
            0x8000_000b => 8,
            0x8000_000f => 32,
            _ => continue,
        };
        let (start, size, row) =
            (number(header + 24, 8)?, number(header + 32, 8)?, number(header + 56, 8)?);
        let rows = (start..start.checked_add(size)?).step_by(row.max(1) as usize);
        let mut exceptions =
            rows.take_while(|_| row > exception_at).map_while(|row| number(row + exception_at, 4));
        if let Some(exception) = exceptions.find(|exception| *exception != 0) {
            return Some(exception == ASSERTION);
        }
    }
    None
}
