//! One process's record and state. They are made at its first call, and again in a forked child.

use std::cell::Cell;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use crate::buffers::Buffers;
use crate::contexts::{self, Context, Contexts, Kind};
use crate::dump::Dumps;
use crate::hash::WordMap;
use crate::launch_log::LaunchLog;
use crate::ledger::Ledger;
use crate::record::{self, Entry, Total};
use crate::sites::Sites;
use crate::system::{self, locked};
use crate::waits::Waits;
use crate::writer::{self, Writer};
use crate::{driver, forks, late_faults, plan, python};

/// Null until the first call, and then the process, or nothing if it can have no record.
static CURRENT: AtomicPtr<OnceLock<Option<Process>>> = AtomicPtr::new(std::ptr::null_mut());
static CHANNEL: OnceLock<Channel> = OnceLock::new();

/// The objects that are made now are to be released under the present mark.
pub static OWNS_OBJECTS: AtomicBool = AtomicBool::new(true);
/// torchrun's `RANK` comes first, since its workers inherit the rank of the srun or mpirun that
/// started torchrun.
const RANK_VARIABLES: [&str; 5] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

thread_local! {
    /// The recorder's own code is running, so a call from a signal's handler must leave it alone.
    pub static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

struct Channel {
    folder: PathBuf,
    roll: Option<&'static AtomicU64>,
    python: String,
}

pub struct Process {
    pub pid: u32,
    pub record: Writer,
    pub sites: Sites,
    pub ledger: Mutex<Ledger>,
    pub buffers: Mutex<Buffers>,
    pub contexts: Mutex<Contexts>,
    pub kernels: Mutex<WordMap<usize, CString>>,
    /// The offset and size of each of a kernel's parameters.
    pub layouts: Mutex<WordMap<usize, Vec<[usize; 2]>>>,
    pub launches: Mutex<LaunchLog>,
    pub waits: Waits,
    /// The graphs that the program has given to open captures, to be filled.
    pub given_graphs: Mutex<Vec<usize>>,
    pub open_captures: AtomicUsize,
    pub is_probe_due: AtomicBool,
    pub dumps: Option<Dumps>,
}

/// Says where the records go. Only the first call counts.
pub fn open_channel(folder: &Path) {
    extern "C" fn forget() {
        CURRENT.store(std::ptr::null_mut(), Release);
    }
    CHANNEL.get_or_init(|| {
        system::pthread_atfork(None, None, Some(forget));
        forks::watch_forks();
        let roll =
            writer::open(&folder.join(record::ROLL)).and_then(|file| writer::map(file, 1)?.first());
        Channel { folder: folder.into(), roll, python: python::find() }
    });
}

/// How many processes of the run have made a call.
pub fn on_roll() -> u64 {
    CHANNEL.get().and_then(|channel| channel.roll).map_or(0, |roll| roll.load(Relaxed))
}

pub fn existing() -> Option<&'static Process> {
    // SAFETY: what is stored there is never freed.
    unsafe { CURRENT.load(Acquire).as_ref() }?.get()?.as_ref()
}

/// `on_start` is called if this is the process's first call.
#[cold]
pub fn start(on_start: fn()) -> Option<&'static Process> {
    if CURRENT.load(Acquire).is_null() {
        let own = Box::into_raw(Box::default());
        let _ = CURRENT.compare_exchange(std::ptr::null_mut(), own, AcqRel, Acquire);
    }
    // SAFETY: what is stored there is never freed.
    let cell = unsafe { CURRENT.load(Acquire).as_ref() }?;
    cell.get_or_init(|| Process::new(CHANNEL.get()?).inspect(|_| on_start())).as_ref()
}

impl Process {
    #[inline(never)]
    fn new(channel: &Channel) -> Option<Self> {
        let number = channel.roll?.fetch_add(1, Relaxed);
        let record = Writer::create(&channel.folder.join(record::file_name(number)))?;
        let [program, folder] =
            [std::env::current_exe(), std::env::current_dir()].map(Result::unwrap_or_default);
        let pid = std::process::id();
        record.add(&Entry::Process {
            pid: pid.into(),
            program: program.as_os_str().as_bytes(),
            folder: folder.as_os_str().as_bytes(),
            rank: RANK_VARIABLES.iter().find_map(std::env::var_os).unwrap_or_default().as_bytes(),
            python: channel.python.as_bytes(),
            reads_python: python::is_readable(),
        });
        let mark = std::env::var(record::MARK_VARIABLE).ok().and_then(|mark| mark.parse().ok());
        record.total(Total::Mark).store(mark.unwrap_or(0), Relaxed);
        let process = Self {
            pid,
            record,
            sites: Sites::default(),
            ledger: Mutex::default(),
            buffers: Mutex::default(),
            contexts: Mutex::default(),
            kernels: Mutex::default(),
            layouts: Mutex::default(),
            launches: Mutex::default(),
            waits: Waits::default(),
            given_graphs: Mutex::default(),
            open_captures: AtomicUsize::new(0),
            is_probe_due: AtomicBool::new(false),
            dumps: plan::get().dumps.map(Dumps::in_folder),
        };
        process.sites.modules.list_new(&process.record);
        Some(process)
    }

    /// Advances the clock, and returns the new tick.
    pub fn tick(&self) -> u64 {
        self.record.total(Total::Work).fetch_add(1, Relaxed) + 1
    }

    pub fn next_tick(&self) -> u64 {
        self.record.total(Total::Work).load(Relaxed) + 1
    }

    /// The mark that an object belongs to if it is made now, or zero.
    pub fn owning_mark(&self) -> u64 {
        self.record.total(Total::Mark).load(Relaxed) * u64::from(OWNS_OBJECTS.load(Relaxed))
    }

    pub fn close_capture(&self) {
        let _ = self.open_captures.fetch_update(AcqRel, Acquire, |open| open.checked_sub(1));
    }

    pub fn is_capturing(&self) -> bool {
        self.open_captures.load(Relaxed) > 0
    }

    /// This thread's context, which is known from then on. Zero if it has none.
    pub fn current_context(&self) -> usize {
        self.in_current_context(|_| false)
    }

    /// `change` says whether it may have changed which work is unfinished.
    pub fn in_current_context(&self, change: impl FnOnce(&mut Context) -> bool) -> usize {
        let handle = driver::current_context();
        if handle != 0 {
            let (mut contexts, mut device) = (locked(&self.contexts), 0);
            if !contexts.0.iter().any(|context| context.handle == handle) {
                drop(contexts);
                device = driver::current_device();
                contexts = locked(&self.contexts);
            }
            if change(contexts.entry(handle, device)) {
                self.publish(&contexts);
            }
        }
        handle
    }

    pub fn change_contexts(&self, change: impl FnOnce(&mut Contexts)) {
        let mut contexts = locked(&self.contexts);
        change(&mut contexts);
        self.publish(&contexts);
    }

    fn publish(&self, contexts: &Contexts) {
        self.record.total(Total::Unsettled).store(contexts.unsettled(), Relaxed);
    }

    /// The status that a wait would have ended with, had no dump been asked for.
    pub fn true_status(&self, status: i32, faults_before: u32) -> i32 {
        let known = || {
            let known = locked(&self.contexts).matching(|context| context.kind != Kind::Found);
            known.iter().map(|context| context.handle).collect()
        };
        let status = match &self.dumps {
            Some(dumps) if status == 0 => dumps.after_success(faults_before, known),
            Some(dumps) if driver::is_sticky(status) => dumps.after_fault(status),
            _ => status,
        };
        let faulted_by = self.record.total(Total::FaultedBy);
        if driver::is_sticky(status)
            && faulted_by.compare_exchange(0, self.next_tick() - 1, Relaxed, Relaxed).is_ok()
        {
            self.record.add(&Entry::HostMemory { bounds: &host_memory() });
        }
        status
    }

    /// Returns the error of a fault that the current context's last wait has hidden, or 0.
    pub fn find_late_fault(&self, is_wanted: impl FnOnce(&Context) -> bool) -> i32 {
        let Some(dumps) = self.dumps.as_ref().filter(|_| !self.is_capturing()) else { return 0 };
        let (mut chosen, faults) = (None, self.faults());
        self.in_current_context(|context| {
            if is_wanted(context) {
                (context.is_unproven, context.proven_at) = (false, Some(Instant::now()));
                chosen = Some((context.device, context.own_stream));
            }
            false
        });
        let Some((device, mut stream)) = chosen else { return 0 };
        let status = late_faults::run_a_kernel(dumps, device, &mut stream);
        self.in_current_context(|context| {
            (context.own_stream, context.was_full) = (stream, status.is_none());
            if context.was_full {
                context.is_unproven = true;
                context.proven_at = Some(Instant::now() + late_faults::PAUSE_WHEN_FULL);
            }
            false
        });
        self.true_status(status.unwrap_or(0), faults)
    }

    /// A wait that began at `tick` has succeeded in the current context, for one stream or for all.
    /// Returns the status that it should have had.
    pub fn finish_work(&self, stream: Option<usize>, tick: u64) -> i32 {
        let stream = stream.map(contexts::identify);
        // Beside other work, a kernel of ours could be held up for long.
        let status = self.find_late_fault(|context| {
            context.is_idle_after(stream, tick) && late_faults::is_due(context)
        });
        if status != 0 {
            return status;
        }
        self.in_current_context(|context| {
            context.has_worked = true;
            context.finish(stream, tick);
            true
        });
        let oldest = locked(&self.contexts).oldest_work();
        self.record
            .total(Total::Synced)
            .fetch_max(oldest.map_or(tick, |oldest| tick.min(oldest - 1)), Relaxed);
        0
    }

    pub fn faults(&self) -> u32 {
        self.dumps.as_ref().map_or(0, Dumps::faults)
    }
}

/// The bounds of the host's own memory: the readable, private mappings. The driver's mappings are
/// shared, or allow no access.
fn host_memory() -> Vec<u64> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let bounds = |line: &str| {
        let (range, access) = line.split_once(' ')?;
        let (start, end) = range
            .split_once('-')
            .filter(|_| access.starts_with('r') && access.get(3..4) == Some("p"))?;
        Some([u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?])
    };
    String::from_utf8_lossy(&maps).lines().filter_map(bounds).flatten().collect()
}
