//! Links objects with the observer, its wrappers and the libraries that they call.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::libraries::{self, INTERFACES, Interface};
use super::wrappers::{self, Declarations, Wrappers};
use super::{Builder, Built, Program, Request, compile};
use crate::error::{AtPath, Error, Result};
use crate::files::{self, Fingerprint};

const OBSERVER: [(&str, &str); 7] = [
    ("observer.cpp", include_str!("../../observer/observer.cpp")),
    ("observer.h", include_str!("../../observer/observer.h")),
    ("wrapper.h", include_str!("../../observer/wrapper.h")),
    ("channel.h", include_str!("../../observer/channel.h")),
    ("driver.h", include_str!("../../observer/driver.h")),
    ("ledger.h", include_str!("../../observer/ledger.h")),
    ("site.h", include_str!("../../observer/site.h")),
];
/// The code that decides what is linked is as much a part of a program as the observer is.
const GENERATOR: [&str; 4] = [
    include_str!("libraries.rs"),
    include_str!("link.rs"),
    include_str!("roles.rs"),
    include_str!("wrappers.rs"),
];

fn observer_version() -> &'static str {
    static VERSION: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        Fingerprint::default().add_all(OBSERVER.map(|(_, text)| text)).add_all(GENERATOR).finish()
    });
    &VERSION
}

impl Builder {
    pub(super) fn link(
        &self,
        request: &Request,
        objects: &[PathBuf],
        take_slot: impl Fn(),
    ) -> Built {
        let mut key = self.tools.clone();
        key.add(observer_version()).add_all(objects.iter().map(|it| files::name_of(it)));
        key.add_all(request.flags).add(request.arch);
        key.add_all(own_libraries(request).iter().filter_map(|it| compile::stamp(it)));
        let key = key.finish();
        let folder = self.cache.path("programs").join(&key);
        if let Some(program) = cached(&folder) {
            return Ok(Ok(program));
        }
        take_slot();
        let _lock = self.cache.lock(&format!("link-{}", &key[..3]))?;
        if let Some(program) = cached(&folder) {
            return Ok(Ok(program));
        }

        let staging = self.cache.staging()?;
        let own_objects = request.flags.iter().filter(|flag| flag.ends_with(".o"));
        let own_objects = own_objects.map(|flag| request.folder.join(flag));
        let own_objects: Vec<_> = own_objects.filter(|object| object.is_file()).collect();
        let symbols = wrappers::undefined_symbols(&[objects, &own_objects].concat())?;
        let used = used_interfaces(&symbols);
        let Wrappers { source, wrapped, unobserved } = self.wrappers(&symbols, &used)?;
        let observer = [self.support_object(OBSERVER[0].1)?, self.support_object(&source)?];
        let made = staging.path().join("made");
        fs::create_dir(&made).writing(&made)?;
        let mut nvcc = self.nvcc(request, staging.path());
        nvcc.arg("-o").arg(made.join("program")).args(objects).args(observer);
        let flags = link_flags(request.flags);
        nvcc.args(&flags).args(self.runtime_flags(is_relocatable(&flags), staging.path())?);
        nvcc.args(self.library_flags(&used, staging.path())?);
        nvcc.args(wrapped.iter().map(|symbol| format!("-Xlinker=--wrap={symbol}")));
        if let Err(diagnostics) = self.invoke(&mut nvcc)? {
            return Ok(Err(diagnostics));
        }
        fs::write(made.join("unobserved"), unobserved.join("\n")).writing(&made)?;
        let _ = fs::remove_dir_all(&folder);
        self.cache.publish(&made, &folder)?;
        Ok(Ok(Program { path: folder.join("program"), unobserved }))
    }

    /// The runtime is shared, so that the observer finds its messages and programs stay small.
    fn runtime_flags(&self, relocatable: bool, staging: &Path) -> Result<Vec<OsString>> {
        if !relocatable {
            return Ok(vec!["-cudart=none".into(), "--no-device-link".into()]);
        }
        // `none` would skip the device link. `shared` asks for a name that pip's wheels lack.
        let plain_name = staging.join("libcudart.so");
        std::os::unix::fs::symlink(&self.toolkit.cudart, &plain_name).writing(&plain_name)?;
        Ok(vec!["-cudart=shared".into(), "-L".into(), staging.into()])
    }

    fn library_flags(&self, used: &[usize], staging: &Path) -> Result<Vec<OsString>> {
        let names = used.iter().map(|&index| INTERFACES[index].link_name);
        // lld wraps a launch twice. Stubs and the system's libraries are never on the run path.
        let fixed = ["-Xcompiler=-fuse-ld=bfd", "-Xlinker=--allow-shlib-undefined"];
        let mut flags: Vec<OsString> = fixed.map(Into::into).into();
        flags.extend(["-L".into(), self.toolkit.lib.clone().into()]);
        for library in names.filter_map(|name| self.toolkit.library(name)) {
            let (name, mut folder) =
                (files::name_of(&library), library.parent().unwrap_or(staging));
            // Searching the system's folder would put its libc ahead of the host compiler's own.
            if !library.starts_with(&self.toolkit.lib) {
                std::os::unix::fs::symlink(&library, staging.join(&name)).writing(staging)?;
                folder = staging;
            }
            flags.extend(["-L".into(), folder.into(), format!("-l:{name}").into()]);
        }
        flags.extend(["-ldl", "-lpthread", "-lrt"].map(Into::into));
        Ok(flags)
    }

    fn wrappers(&self, symbols: &BTreeSet<String>, used: &[usize]) -> Result<Wrappers> {
        let mut headers = Vec::new();
        for &index in used {
            let interface = &INTERFACES[index];
            let declared = self.declarations[index].get_or_init(|| self.read_header(interface));
            headers.extend(
                declared.as_ref().map_err(Clone::clone)?.as_ref().map(|it| (interface, it)),
            );
        }
        Ok(wrappers::generate(symbols, &headers))
    }

    fn read_header(&self, interface: &Interface) -> Result<Option<Declarations>> {
        if !self.toolkit.has_header(interface.header) {
            return Ok(None);
        }
        let staging = self.cache.staging()?;
        let source = format!("{}#include <{}>\n", wrappers::PRELUDE, interface.header);
        let output = self.run_host_compiler(&source, &["-E", "-P"], staging.path())?;
        Ok(Some(wrappers::declarations(&crate::text::decode_lossy(
            &fs::read(&output).reading(&output)?,
        ))))
    }

    /// The observer or a set of wrappers, compiled once for all the programs that share it.
    fn support_object(&self, source: &str) -> Result<PathBuf> {
        let key = self.tools.clone().add(observer_version()).add(source).finish();
        let object = self.cache.path(format!("observer/{key}.o"));
        let _lock = self.cache.lock(&format!("observer-{}", &key[..3]))?;
        if !object.is_file() {
            let staging = self.cache.staging()?;
            let flags = ["-c", "-O1", "-fPIC", "-fno-optimize-sibling-calls"];
            self.cache
                .publish(&self.run_host_compiler(source, &flags, staging.path())?, &object)?;
        }
        Ok(object)
    }

    fn run_host_compiler(&self, source: &str, flags: &[&str], folder: &Path) -> Result<PathBuf> {
        for (name, text) in OBSERVER[1..].iter().chain([&("input.cpp", source)]) {
            fs::write(folder.join(name), text).writing(folder)?;
        }
        let mut compiler = Command::new(&self.host_compiler);
        compiler.current_dir(folder).env("TMPDIR", folder).env("LC_ALL", "C").args(flags);
        compiler.args(["-std=c++17", "-w", "input.cpp", "-o", "output"]);
        for include in [self.toolkit.include.clone(), self.toolkit.include.join("cccl")] {
            compiler.arg("-I").arg(include);
        }
        self.invoke(&mut compiler)?.map_err(|diagnostics| {
            Error::machine(format!(
                "the observer does not compile with this toolkit:\n{diagnostics}"
            ))
        })?;
        Ok(folder.join("output"))
    }
}

fn cached(folder: &Path) -> Option<Program> {
    let unobserved = fs::read_to_string(folder.join("unobserved")).ok()?;
    let path = Some(folder.join("program")).filter(|path| path.is_file())?;
    Some(Program { path, unobserved: unobserved.lines().map(Into::into).collect() })
}

/// Indices into `INTERFACES`. The runtime, the first, is always among them.
fn used_interfaces(symbols: &BTreeSet<String>) -> Vec<usize> {
    let used: Vec<_> = symbols.iter().filter_map(|symbol| libraries::of_symbol(symbol)).collect();
    let is_used = |index: &usize| used.iter().any(|it| it.header == INTERFACES[*index].header);
    (0..INTERFACES.len()).filter(|index| *index == 0 || is_used(index)).collect()
}

/// The user's flags as the link needs them: no `-x cu`, which would make sources of the objects,
/// and no choice of runtime.
fn link_flags(flags: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut flags = flags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        let (name, has_value) =
            flag.split_once('=').map_or((flag, false), |(name, _)| (name, true));
        match name {
            "-x" | "--x" | "-cudart" | "--cudart" if !has_value => drop(flags.next()),
            "-x" | "--x" | "-cudart" | "--cudart" | "-dc" | "--device-c" => {
                kept.extend(name.ends_with('c').then_some("-rdc=true"));
            }
            "-lcudart" | "-lcudart_static" => {}
            _ => kept.push(flag),
        }
    }
    kept
}

fn is_relocatable(flags: &[&str]) -> bool {
    let relocatable = ["-rdc", "--relocatable-device-code", "-dlto"];
    flags.iter().any(|flag| relocatable.iter().any(|it| flag.starts_with(it)))
}

/// The files outside the toolkit that the flags may bring into the link.
fn own_libraries(request: &Request) -> Vec<PathBuf> {
    let of_flag = |(index, flag): (usize, &String)| match flag.strip_prefix("-L") {
        Some("") => request.flags.get(index + 1).map(|it| files::entries(&request.folder.join(it))),
        Some(folder) => Some(files::entries(&request.folder.join(folder))),
        None => libraries::is_linker_input(flag).then(|| vec![request.folder.join(flag)]),
    };
    let mut found: Vec<PathBuf> =
        request.flags.iter().enumerate().filter_map(of_flag).flatten().collect();
    found.retain(|path| libraries::is_linker_input(&path.to_string_lossy()));
    found
}
