//! Finds the lines of the user's source behind a recorded call stack.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::recorder::reader::Stack;
use super::recorder::{owners, triage};
use crate::model::verdict::SourceLine;
use crate::program::includes::SOURCE_LIMIT;
use crate::program::libraries;
use crate::sys::{files, text};

/// Parts of the paths of generated code, and of what Rust and Python bring along.
const NOT_THE_USERS: [&str; 10] = [
    "/recorder/python/sitecustomize.py",
    "tmpxft_",
    ".cudafe1.",
    "cgo-gcc-prolog",
    "/rustc/",
    "/.cargo/registry/",
    "/.cargo/git/",
    "/lib/python3.",
    "<frozen ",
    "/torchinductor_",
];

pub struct SourceLines<'a> {
    /// Where the program was compiled or run, and so what relative names start from.
    folder: &'a Path,
    /// Set if we built the program, so that each of its sources is at hand.
    toolkit: Option<&'a Path>,
    modules: RefCell<HashMap<PathBuf, Option<Rc<addr2line::Loader>>>>,
    /// The lines of each source that has been read.
    sources: RefCell<HashMap<PathBuf, Vec<String>>>,
}

struct Frame {
    function: String,
    file: String,
    line: u32,
}

pub fn python_frames(stack: &Stack) -> impl Iterator<Item = String> {
    stack.python.iter().map(|(file, line)| format!("{}:{line}", file.display()))
}

impl<'a> SourceLines<'a> {
    pub fn new(folder: &'a Path, toolkit: Option<&'a Path>) -> Self {
        Self { folder, toolkit, modules: RefCell::default(), sources: RefCell::default() }
    }

    /// The user's lines at one return address, innermost first.
    pub fn in_program(&self, program: &Path, return_address: u64) -> Vec<SourceLine> {
        self.native(std::iter::once((program, return_address)))
    }

    /// Every frame that the user wrote, innermost first. `started_in` is the process's folder.
    pub fn in_process(&self, stack: &Stack, started_in: &Path) -> Vec<SourceLine> {
        let native = stack.native.iter().map(|(module, address)| (&**module, *address));
        let is_interpreter = |module: &Path| {
            files::name_of(module).trim_start_matches("lib").starts_with("python")
                || module.to_string_lossy().contains("/lib-dynload/")
        };
        let mut lines = self.native(native.filter(|(module, _)| {
            !triage::is_installed(module)
                && !owners::is_driver_or_runtime(module)
                && !is_interpreter(module)
        }));
        let is_file = |file: &Path| !file.to_string_lossy().starts_with('<');
        let in_files = stack.python.iter().filter(|(file, _)| is_file(file));
        let mut python = Vec::from_iter(
            in_files.filter_map(|(file, line)| self.users_line(&started_in.join(file), *line)),
        );
        // Frames without a file are the user's only under `python -c` and its like. Where the
        // user's files are on the stack too, such frames are mostly a launcher's, as in xdist's
        // workers.
        if let Some((outermost, _)) =
            stack.python.last().filter(|(file, _)| python.is_empty() && !is_file(file))
        {
            let own = stack.python.iter().filter(|(file, _)| file == outermost);
            python.extend(own.filter_map(|(file, line)| self.users_line(file, *line)));
        }
        lines.extend(python);
        lines.dedup();
        lines
    }

    /// Every frame in words, whoever wrote it, from the call into CUDA outwards.
    pub fn all_frames(&self, stack: &Stack) -> Vec<String> {
        let mut frames = self.native_frames(stack, |_, _| None);
        frames.extend(python_frames(stack));
        frames
    }

    /// `in_installed` may name the function at an address of a library that is not opened here.
    pub fn native_frames(
        &self,
        stack: &Stack,
        mut in_installed: impl FnMut(&Path, u64) -> Option<String>,
    ) -> Vec<String> {
        let native =
            stack.native.iter().filter(|(module, _)| !owners::is_driver_or_runtime(module));
        let describe = |(module, address): &(Arc<Path>, u64)| {
            let call = address.saturating_sub(1);
            let symbol = match self.loader(module) {
                Some(loader) => loader.find_symbol(call).map(String::from),
                None => in_installed(module, call),
            };
            let function = symbol.as_deref().map(super::symbols::function_name);
            let place = format!("{}+{address:#x}", files::name_of(module));
            function.map_or(place.clone(), |function| format!("{function} ({place})"))
        };
        native.map(describe).collect()
    }

    fn native<'m>(&self, frames: impl Iterator<Item = (&'m Path, u64)>) -> Vec<SourceLine> {
        let frames: Vec<Frame> =
            frames.flat_map(|(module, address)| self.frames_at(module, address)).collect();
        // A launch passes through generated stubs, the outermost of which has the kernel's line.
        let last_stub = frames.iter().rposition(|frame| frame.function.contains("__device_stub_"));
        let callers = frames.iter().skip(last_stub.map_or(0, |index| index + 2));
        // A file's initialiser is generated code, which claims the file's last line.
        let callers = callers.filter(|frame| !frame.function.starts_with("_GLOBAL__sub_"));
        let mut lines: Vec<_> =
            callers.filter_map(|frame| self.users_line(frame.file.as_ref(), frame.line)).collect();
        lines.dedup();
        lines
    }

    /// An installed library is not opened: it is large, and has no lines of the user's.
    fn loader(&self, module: &Path) -> Option<Rc<addr2line::Loader>> {
        let load = || {
            (!triage::is_installed(module))
                .then(|| addr2line::Loader::new(module).ok().map(Rc::new))?
        };
        self.modules.borrow_mut().entry(module.into()).or_insert_with(load).clone()
    }

    fn frames_at(&self, module: &Path, return_address: u64) -> Vec<Frame> {
        let Some(debug) = self.loader(module) else { return Vec::new() };
        // The call is the instruction before the one it returns to.
        let Ok(mut inlined) = debug.find_frames(return_address.saturating_sub(1)) else {
            return Vec::new();
        };
        let frames = std::iter::from_fn(|| inlined.next().ok().flatten()).map(|frame| Frame {
            function: frame
                .function
                .and_then(|function| function.raw_name().ok().map(String::from))
                .unwrap_or_default(),
            file: frame
                .location
                .as_ref()
                .and_then(|location| location.file)
                .unwrap_or_default()
                .into(),
            line: frame.location.and_then(|location| location.line).unwrap_or(0),
        });
        frames.collect()
    }

    /// A toolkit's folder can hold the user's own code too, as a conda environment or `/usr` does.
    fn is_installed(&self, file: &Path) -> bool {
        let below_toolkit = self.toolkit.and_then(|toolkit| file.strip_prefix(toolkit).ok());
        let name = file.to_string_lossy();
        below_toolkit.is_some_and(|below| below.iter().any(|part| part == "include"))
            || owners::is_packaged(file)
            || NOT_THE_USERS.iter().any(|part| name.contains(part))
            // Another machine's toolkit.
            || name.contains("-linux/include/") || name.starts_with("/usr/local/cuda")
            // Last, since it asks the file system.
            || libraries::is_installed(&self.folder.join(file))
    }

    /// Without `.`, and without `x/..` unless `x` is a link.
    fn tidy(&self, file: &Path) -> PathBuf {
        // Our builds call their folder by this name, and a kernel's line table keeps it.
        let file = file.strip_prefix("/proc/self/cwd").unwrap_or(file);
        let mut tidy = PathBuf::new();
        for part in file.components().filter(|part| *part != Component::CurDir) {
            let can_climb = || tidy.file_name().is_some() && !self.folder.join(&tidy).is_symlink();
            if part == Component::ParentDir && can_climb() {
                tidy.pop();
            } else {
                tidy.push(part);
            }
        }
        tidy
    }

    pub fn users_line(&self, file: &Path, line: u32) -> Option<SourceLine> {
        let is_users =
            line > 0 && file.file_name().is_some() && !self.is_installed(&self.tidy(file));
        let found = is_users.then(|| self.line(file, line))?;
        // A prebuilt program's sources may be on another machine, and its lines are still of use.
        (self.toolkit.is_none() || !found.text.is_empty()).then_some(found)
    }

    fn with_lines<T>(&self, file: &Path, read: impl FnOnce(&[String]) -> T) -> T {
        read(self.sources.borrow_mut().entry(self.folder.join(file)).or_insert_with_key(|path| {
            let source = path.is_file().then(|| files::read(path, SOURCE_LIMIT).ok()).flatten();
            text::decode_lossy(&source.unwrap_or_default())
                .split(['\n', '\r'])
                .map(Into::into)
                .collect()
        }))
    }

    /// The file up to the end of that line.
    pub fn text_above(&self, file: &Path, line: u32) -> String {
        self.with_lines(&self.tidy(file), |lines| {
            lines[..lines.len().min(line as usize)].join("\n")
        })
    }

    /// Its text is empty if the file is not here.
    pub fn line(&self, file: &Path, line: u32) -> SourceLine {
        let file = self.tidy(file);
        let text = self.with_lines(&file, |lines| {
            lines.get(line.saturating_sub(1) as usize).cloned().unwrap_or_default()
        });
        let file = file.strip_prefix(self.folder).unwrap_or(&file).to_string_lossy().into();
        SourceLine { file, line, text }
    }
}
