//! Finds the processes of a job that use a real library past the recorder, as an RPATH makes them.
//!
//! It reads their maps from outside: often just after the job has started or anyone has opened the
//! library, and ever more rarely afterwards. So a short process is caught, and a long job costs
//! next to nothing.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::fs;
use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::Pid;

use super::{FOLDER, record};
use crate::sys::error::{Error, Result};
use crate::sys::files;
use crate::sys::process::Offspring;

/// Every driver opens this as it starts, even a driver loaded from a file that we do not know.
const DEVICE: &str = "/dev/nvidia-uvm";
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
/// However often other jobs open the driver, looking takes at most `ALLOWANCE` plus one part in
/// `PART_OF_TIME` of the job's time.
const ALLOWANCE: Duration = Duration::from_secs(1);
const PART_OF_TIME: u32 = 50;
/// Many a library brings an OpenCL loader along and never uses it, so one of these must be loaded too.
const OPENCL_PLATFORMS: [&str; 2] = ["libnvidia-opencl", "libpocl"];

pub struct Lookout {
    pub channel: PathBuf,
    /// The real libraries that the recorder stands in for.
    pub libraries: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unseen {
    pub pid: i32,
    pub program: String,
    pub library: String,
}

impl Display for Unseen {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pid, program, library } = self;
        write!(
            formatter,
            "process {pid} ({program}) went unseen: it loaded {library} past cudafault, by its \
             full path, an RPATH or an LD_LIBRARY_PATH of its own"
        )
    }
}

impl Lookout {
    /// `run` starts the job from this thread, and waits for it.
    pub fn during<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Unseen>)> {
        let job = Offspring::from_now(&self.channel);
        let (has_ended, is_running) = io::pipe().map_err(Error::machine)?;
        // Where the user has used up inotify, the looks by the clock remain.
        let opens = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        for file in self.libraries.iter().map(AsRef::as_ref).chain([Path::new(DEVICE)]) {
            opens.as_ref().map(|opens| inotify::add_watch(opens, file, WatchFlags::OPEN));
        }
        let opens = opens.map(fs::File::from);
        let seen = std::thread::scope(|scope| {
            let looking = scope.spawn(|| Self::look_until(&has_ended, opens.as_ref(), &job));
            let ran = run();
            drop(is_running);
            Ok((ran?, looking.join().expect("the lookout does not panic")))
        });
        // The kernel takes many milliseconds to close it.
        std::thread::spawn(|| drop(opens));
        seen
    }

    fn look_until(end: &PipeReader, opens: Option<&fs::File>, job: &Offspring) -> Vec<Unseen> {
        let (start, mut spent) = (Instant::now(), Duration::ZERO);
        let (mut last_open, mut unseen) = (start, BTreeSet::new());
        loop {
            let debt =
                (spent.saturating_sub(ALLOWANCE) * PART_OF_TIME).saturating_sub(start.elapsed());
            let pause = (last_open.elapsed() / 4).max(SHORTEST_PAUSE).max(debt);
            let mut awaited = vec![PollFd::new(end, PollFlags::IN)];
            awaited.extend(
                opens.filter(|_| debt.is_zero()).map(|opens| PollFd::new(opens, PollFlags::IN)),
            );
            let _ = poll(&mut awaited, Timespec::try_from(pause).ok().as_ref());
            if opens.is_some_and(|opens| rustix::io::read(opens, &mut [0; 4096]).is_ok()) {
                last_open = Instant::now();
            }
            let looking = Instant::now();
            unseen.extend(job.descendants().into_iter().rev().filter_map(Self::look_at));
            // Going through all the machine's processes takes longer than a short one lives.
            if pause > Duration::from_millis(5) || !awaited[0].revents().is_empty() {
                unseen.extend(job.with_orphans().into_iter().filter_map(Self::look_at));
            }
            spent += looking.elapsed();
            if !awaited[0].revents().is_empty() {
                return Vec::from_iter(unseen);
            }
        }
    }

    fn look_at(pid: Pid) -> Option<Unseen> {
        let pid = pid.as_raw_nonzero().get();
        let folder = Path::new("/proc").join(pid.to_string());
        let program = files::name_of(&fs::read_link(folder.join("exe")).ok()?);
        // The maps of a process that ends meanwhile stop short of its stack.
        let read = || {
            let maps = String::from_utf8_lossy(&fs::read(folder.join("maps")).ok()?).into_owned();
            maps.contains("[stack]").then(|| used_past_us(&maps))
        };
        let library = read()??;
        // Read again: the recorder may have been mapped into a part that the first read had passed.
        read().unwrap_or(Some(library)).map(|library| Unseen { pid, program, library })
    }
}

/// Whether a file is the recorder's, of any run: a job may run cudafault itself, or mount our
/// folder elsewhere.
fn is_recorders(file: &Path) -> bool {
    let channel = file.parent().filter(|folder| folder.ends_with(FOLDER)).and_then(Path::parent);
    channel.is_some_and(|channel| files::name_of(channel).starts_with("cudafault-"))
}

fn used_past_us(maps: &str) -> Option<String> {
    let file_of = |line| Some(Path::new(str::get(line, str::find(line, '/')?..)?));
    let is_code = |line: &&str| line.split(' ').nth(1).is_some_and(|access| access.contains('x'));
    let has = |name| {
        maps.lines().filter_map(file_of).any(|file| file.ends_with(name) && is_recorders(file))
    };
    let named = |start: &str| -> BTreeSet<&Path> {
        let code = maps.lines().filter(|line| line.contains(start)).filter(is_code);
        code.filter_map(file_of).filter(|file| files::name_of(file).starts_with(start)).collect()
    };
    let past = |start, stand_in| {
        // WSL's driver is one library that loads another.
        let is_real =
            |file: &&Path| !is_recorders(file) && !file.starts_with("/usr/lib/wsl/drivers");
        let real = Vec::from_iter(named(start).into_iter().filter(is_real));
        let is_past = !real.is_empty() && (real.len() > 1 || !(has(stand_in) && has(record::ROLL)));
        let names = real.iter().map(|file| file.to_string_lossy());
        is_past.then(|| Vec::from_iter(names).join(" or "))
    };
    let uses_opencl = || OPENCL_PLATFORMS.iter().any(|start| !named(start).is_empty());
    past("libcuda.so", "libcuda.so.1")
        .or_else(|| past("libOpenCL", "libOpenCL.so.1").filter(|_| uses_opencl()))
}
