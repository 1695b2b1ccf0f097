//! What each path held before a run first changed it, and how it is put back.

use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use super::calls::Change;
use super::other_writers::OtherWriters;
use crate::sys::error::Result;
use crate::sys::files;

/// In the store: what files held just before they were put back.
const REPLACED: &str = "cudafault-replaced";

enum Before {
    Absent,
    File {
        copy: PathBuf,
        was: Metadata,
    },
    Folder(Metadata),
    Link(PathBuf),
    Pipe(Metadata),
    /// A device or a socket, which holds no data.
    Special,
}

/// Device, inode and time of birth, which tells a file from a later one that reuses its inode.
type Identity = (u64, u64, Option<SystemTime>);

fn identity(found: &Metadata) -> Identity {
    (found.dev(), found.ino(), found.created().ok())
}

pub struct Ledger {
    before: BTreeMap<PathBuf, Before>,
    /// A file with two names is copied once, before either has changed it.
    copies: BTreeMap<Identity, (PathBuf, Metadata)>,
    store: TempDir,
    exempt: [PathBuf; 3],
    others: OtherWriters,
}

impl Ledger {
    pub fn new(own_folder: &Path) -> Result<Self> {
        Ok(Self {
            before: BTreeMap::new(),
            copies: BTreeMap::new(),
            store: files::scratch_folder()?,
            exempt: [own_folder.into(), "/proc".into(), "/sys".into()],
            others: OtherWriters::new(),
        })
    }

    pub fn prepare_for(&mut self, change: Change) -> io::Result<()> {
        match change {
            Change::Write(file) => self.keep(&file, 1),
            Change::Other(path) => self.keep(&path, 0),
            Change::Rename { from, to } => {
                // The call may also exchange the two.
                self.keep_moved(&from, &to)?;
                if to.symlink_metadata().is_ok() { self.keep_moved(&to, &from) } else { Ok(()) }
            }
        }
    }

    fn keep_moved(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.keep(from, 0).and(self.keep(to, 0))?;
        self.others.expect_rename(from, to);
        if from.symlink_metadata().is_ok_and(|found| found.is_dir()) && !to.starts_with(from) {
            // Hidden files too.
            for inner in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
                self.keep_moved(&inner.path(), &to.join(inner.file_name()))?;
            }
        }
        Ok(())
    }

    fn keep(&mut self, path: &Path, writes: i64) -> io::Result<()> {
        if self.exempt.iter().any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        if !self.before.contains_key(path) {
            let cannot = |error| {
                io::Error::other(format!("cannot copy {} to TMPDIR: {error}", path.display()))
            };
            let before = self.look_at(path).map_err(cannot)?;
            self.before.insert(path.into(), before);
        }
        if !matches!(self.before[path], Before::Special) {
            self.others.expect(path, writes);
        }
        Ok(())
    }

    fn look_at(&mut self, path: &Path) -> io::Result<Before> {
        let Some(found) = as_it_is(path) else { return Ok(Before::Absent) };
        Ok(match found.file_type() {
            kind if kind.is_dir() => Before::Folder(found),
            kind if kind.is_symlink() => Before::Link(path.read_link()?),
            kind if kind.is_fifo() => Before::Pipe(found),
            kind if !kind.is_file() => Before::Special,
            _ => {
                let key = identity(&found);
                if !self.copies.contains_key(&key) {
                    // Under its own path, where it can be found if we are killed.
                    self.copies.insert(key, (copy_below(self.store.path(), path)?, found));
                }
                let (copy, was) = self.copies[&key].clone();
                Before::File { copy, was }
            }
        })
    }

    /// Returns a sentence for each path that it had to leave, and one if it may have replaced
    /// another's writes.
    pub fn put_back(mut self) -> Vec<String> {
        let is_file = |path: &PathBuf| as_it_is(path).is_some_and(|now| now.is_file());
        let mut shared = self.others.files();
        shared.retain(is_file);
        let (mut left, replaced) = (BTreeMap::new(), self.store.path().join(REPLACED));
        for (path, _) in self.before.iter().filter(|(path, before)| !before.is_intact(path)) {
            if shared.contains(path) {
                left.insert(path, "another process writes it too".to_string());
            } else if self.others.may_have_missed(path)
                && is_file(path)
                && let Err(error) = copy_below(&replaced, path)
            {
                left.insert(path, format!("others may write it too, and it has no copy: {error}"));
                shared.insert(path.clone());
            }
        }
        let own = || self.before.iter().filter(|(path, _)| !shared.contains(*path));
        for (path, before) in own().rev() {
            if let Err(error) = before.clear(path) {
                left.insert(path, error.to_string());
            }
        }
        let folders = own().filter_map(|(path, before)| match before {
            Before::Folder(was) => Some((path, was)),
            _ => None,
        });
        let remade = own().map(|(path, before)| (path, before.remake(path)));
        // Last, since a folder may not have allowed writing.
        let closed = folders.rev().map(|(path, was)| (path, set_access(path, was)));
        for (path, outcome) in remade.chain(closed) {
            left.extend(outcome.err().map(|error| (path, error.to_string())));
        }
        let sentence = |(path, why): (&PathBuf, String)| {
            let mut sentence =
                format!("a further run changed {}, which was not put back: {why}", path.display());
            if let Before::File { copy, .. } = &self.before[path] {
                self.store.disable_cleanup(true);
                sentence += &format!("; what it held before is in {}", copy.display());
            }
            sentence
        };
        let mut sentences = Vec::from_iter(left.into_iter().map(sentence));
        if replaced.exists() {
            self.store.disable_cleanup(true);
            sentences.push(format!(
                "inotify could not tell whether another process wrote the files that were put back; \
                 what they held until then is in {}",
                replaced.display()
            ));
        }
        sentences
    }
}

fn copy_below(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    let place = folder.join(file.strip_prefix("/").unwrap_or(file));
    place.parent().map_or(Ok(()), fs::create_dir_all)?;
    io::copy(&mut File::open(file)?, &mut File::create(&place)?)?;
    Ok(place)
}

/// Nothing, if a link has taken the place of a folder above it: what lies there is another file.
fn as_it_is(path: &Path) -> Option<Metadata> {
    let folder = path.parent()?;
    path.symlink_metadata().ok().filter(|_| folder.canonicalize().is_ok_and(|real| real == folder))
}

fn set_access(path: &Path, was: &Metadata) -> io::Result<()> {
    let now = path.symlink_metadata()?;
    if (now.uid(), now.gid()) != (was.uid(), was.gid()) {
        // Only root can give a file away.
        let _ = lchown(path, Some(was.uid()), Some(was.gid()));
    }
    if now.mode() == was.mode() { Ok(()) } else { fs::set_permissions(path, was.permissions()) }
}

impl Before {
    fn is_intact(&self, path: &Path) -> bool {
        let stamp = |it: &Metadata| {
            (identity(it), it.len(), it.modified().ok(), it.ctime(), it.ctime_nsec())
        };
        match (self, as_it_is(path)) {
            (Self::Special, _) | (Self::Absent, None) => true,
            (Self::Absent, _) | (_, None) => false,
            (Self::File { was, .. }, Some(now)) => stamp(was) == stamp(&now),
            (Self::Folder(_), Some(now)) => now.is_dir(),
            (Self::Pipe(_), Some(now)) => now.file_type().is_fifo(),
            (Self::Link(target), _) => path.read_link().is_ok_and(|now| now == *target),
        }
    }

    /// Removes whatever has replaced the original. A file that is still the same inode stays, so
    /// that it keeps its hard links.
    fn clear(&self, path: &Path) -> io::Result<()> {
        match (self, as_it_is(path).filter(|_| !self.is_intact(path))) {
            (_, None) => Ok(()),
            (Self::File { was, .. }, Some(now)) if identity(was) == identity(&now) => Ok(()),
            (_, Some(now)) if now.is_dir() => fs::remove_dir(path),
            _ => fs::remove_file(path),
        }
    }

    fn remake(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Absent | Self::Special => Ok(()),
            _ if self.is_intact(path) => Ok(()),
            Self::Folder(_) => fs::create_dir(path),
            Self::Link(target) => symlink(target, path),
            Self::Pipe(was) => Ok(mkfifoat(CWD, path, Mode::from_raw_mode(was.mode()))?),
            Self::File { copy, was } => {
                if as_it_is(path).is_some_and(|now| now.mode() & 0o200 == 0) {
                    fs::set_permissions(path, Permissions::from_mode(was.mode() | 0o200))?;
                }
                let mut file = File::create(path)?;
                io::copy(&mut File::open(copy)?, &mut file)?;
                let times = FileTimes::new().set_accessed(was.accessed()?);
                // Only its owner may set them.
                let _ = file.set_times(times.set_modified(was.modified()?));
                set_access(path, was)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_inotify_has_dropped_is_not_lost() {
        let (folder, own) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let log = folder.path().canonicalize().unwrap().join("log");
        fs::write(&log, "first run").unwrap();
        let mut ledger = Ledger::new(own.path()).unwrap();
        ledger.prepare_for(Change::Write(log.clone())).unwrap();
        fs::write(&log, "further run").unwrap();
        let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
        for _ in 0..queue.trim().parse().unwrap() {
            [&log, folder.path()].iter().for_each(|path| drop(File::open(path).unwrap()));
        }
        fs::write(&log, "another job").unwrap();

        let [said] = &ledger.put_back()[..] else { panic!("one sentence is expected") };
        let replaced = Path::new(said.rsplit_once(" is in ").unwrap().1);
        let kept = fs::read_to_string(replaced.join(log.strip_prefix("/").unwrap())).unwrap();
        fs::remove_dir_all(replaced.parent().unwrap()).unwrap();
        assert_eq!([fs::read_to_string(&log).unwrap(), kept], ["first run", "another job"]);
    }
}
