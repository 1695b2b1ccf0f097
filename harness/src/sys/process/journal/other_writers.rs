//! Notices when a process outside the run writes a file that the run has changed too.
//!
//! inotify names no process, so a file is another's if it was written more often than the run asked to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::sys::folders;

pub struct OtherWriters {
    /// Missing if the user has used up the kernel's allowance.
    events: Option<OwnedFd>,
    folders: BTreeMap<i32, PathBuf>,
    /// The run's writes that have not been seen to end.
    expected: BTreeMap<PathBuf, i64>,
    /// Files whose events were not all seen.
    unwatched: BTreeSet<PathBuf>,
}

impl OtherWriters {
    pub fn new() -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let (folders, expected, unwatched) = Default::default();
        Self { events, folders, expected, unwatched }
    }

    /// The run is about to open `file` for writing, or to rename another over it, this many times.
    pub fn expect(&mut self, file: &Path, writes: i64) {
        self.catch_up();
        *self.expected.entry(file.into()).or_default() += writes;
        let Some(folder) = file.parent().filter(|folder| folder.is_dir()) else { return };
        // The kernel merges equal events in a row, which the openings keep apart.
        let watched = WatchFlags::OPEN | WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO;
        match self.events.as_ref().map(|events| inotify::add_watch(events, folder, watched)) {
            Some(Ok(watch)) => _ = self.folders.insert(watch, folder.into()),
            _ => _ = self.unwatched.insert(file.into()),
        }
    }

    /// A file that is still open is closed under its new name.
    pub fn expect_rename(&mut self, from: &Path, to: &Path) {
        self.catch_up();
        self.expect(to, 1 + self.expected.get(from).map_or(0, |open| *open.max(&0)));
    }

    fn catch_up(&mut self) {
        let Some(events) = &self.events else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.unwatched.extend(self.expected.keys().cloned());
            }
            if event.events().intersects(ReadFlags::CLOSE_WRITE | ReadFlags::MOVED_TO)
                && let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name())
                && let Some(expected) =
                    self.expected.get_mut(&folder.join(OsStr::from_bytes(name.to_bytes())))
            {
                *expected -= 1;
            }
        }
    }

    /// What others have written, or have open for writing. The run must have ended.
    pub fn files(&mut self) -> BTreeSet<PathBuf> {
        self.catch_up();
        let mut processes = folders::entries_if_any("/proc".as_ref());
        // Skips dying processes: one from the run loses its memory before its descriptors.
        processes.retain(|process| process.join("exe").read_link().is_ok());
        let open: BTreeSet<_> = processes.iter().flat_map(|one| outputs_of(one)).collect();
        // Whoever started us has our own outputs open as well.
        let ours = outputs_of("/proc/self".as_ref());
        let is_open = |file: &PathBuf| open.contains(file) && !ours.contains(file);
        let written = self.expected.iter().filter(|(file, left)| **left < 0 || is_open(file));
        written.map(|(file, _)| file.clone()).collect()
    }

    /// Whether another's write could be missing from [`Self::files`].
    pub fn may_have_missed(&self, file: &Path) -> bool {
        self.unwatched.contains(file)
    }
}

fn outputs_of(process: &Path) -> Vec<PathBuf> {
    // The link's own permissions say how the file was opened.
    let writes = |link: &PathBuf| link.symlink_metadata().is_ok_and(|it| it.mode() & 0o200 != 0);
    let descriptors = folders::entries_if_any(&process.join("fd")).into_iter();
    descriptors.filter(writes).filter_map(|link| link.read_link().ok()).collect()
}
