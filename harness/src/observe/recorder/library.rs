//! The recorder's library, and the copy of it that stands in for a real one.
//!
//! The copy exports the names that this machine's library exports, and no others. A program that
//! probes for a function then finds what it would find without us, and a driver newer than this
//! release is watched in full.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem;
use memmap2::Mmap;
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustix::fs::{MemfdFlags, memfd_create};

use super::record::{self, Entry, PLAN_MARK, PLAN_WORDS};
use crate::sys::error::{AtPath, Error, Result};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
const OWN_NAME: &str = "libcudafault.so.1\0";
const PLACEHOLDER: &str = "cudafault_export_";
/// What link-time wrappers, `sitecustomize.py` and the pytest plug-in ask for.
const ENTRY_POINTS: [&str; 6] = [
    "cudafault_start",
    "cudafault_stand_in",
    "cudafault_pause_guard",
    "cudafault_mark",
    "cudafault_other_processes",
    "cudafault_settle",
];

/// A path to the library as it is, which needs no folder from which programs may be run.
pub fn in_memory() -> Result<PathBuf> {
    static FILE: LazyLock<std::io::Result<File>> = LazyLock::new(|| {
        let mut file = File::from(memfd_create("libcudafault.so", MemfdFlags::CLOEXEC)?);
        file.write_all(LIBRARY).map(|()| file)
    });
    let file = FILE
        .as_ref()
        .map_err(|error| Error::machine(format!("cannot hold the recorder in memory: {error}")))?;
    // The path is resolved, since our pid in `/proc` differs from `getpid` where `/proc` belongs to
    // an outer namespace.
    let own = Path::new("/proc/self");
    Ok(own.canonicalize().reading(own)?.join(format!("fd/{}", file.as_raw_fd())))
}

/// Empty for a file that is no library, such as the empty file that hides a driver.
pub fn functions_of(real: &Path, prefix: &str) -> Result<Vec<String>> {
    // SAFETY: every program that uses the library maps it too, so it is replaced and never rewritten.
    let data = File::open(real).and_then(|file| unsafe { Mmap::map(&file) }).reading(real)?;
    let Ok(library) = ElfFile64::<Endianness>::parse(&*data) else { return Ok(Vec::new()) };
    let defined = library.dynamic_symbols();
    let defined =
        defined.filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text);
    let names =
        defined.filter_map(|symbol| symbol.name().ok()).filter(|name| name.starts_with(prefix));
    Ok(names.map(Into::into).collect())
}

/// The library under the name `soname`, with its stub number N exported as `functions[N]`.
pub fn standing_in(soname: &str, functions: &[String], plan: &Entry) -> Result<Vec<u8>> {
    let mut image = LIBRARY.to_vec();
    let cause =
        format!("{soname} has more functions, or longer names, than the recorder has room for");
    rename(&mut image, soname, functions)
        .and(write_plan(&mut image, plan))
        .ok_or_else(|| Error::machine(cause))?;
    Ok(image)
}

fn overwrite(image: &mut [u8], start: usize, room: usize, name: &str) -> Option<()> {
    image[start..][..room]
        .get_mut(..=name.len())
        .map(|room| room.copy_from_slice(format!("{name}\0").as_bytes()))
}

fn rename(image: &mut [u8], soname: &str, functions: &[String]) -> Option<()> {
    let file = ElfFile64::<Endianness>::parse(LIBRARY).ok()?;
    let start_of = |name| Some(file.section_by_name(name)?.file_range()?.0 as usize);
    let (strings, table) = (start_of(".dynstr")?, start_of(".hash")?);
    overwrite(
        image,
        strings + memmem::find(&LIBRARY[strings..], OWN_NAME.as_bytes())?,
        OWN_NAME.len(),
        soname,
    )?;
    // The table holds its two sizes, each bucket's first symbol, and each symbol's successor.
    let bucket_count = u32::from_ne_bytes(*LIBRARY.get(table..)?.first_chunk()?);
    let mut buckets = vec![0; bucket_count as usize];
    let mut successors = vec![0; file.elf_dynamic_symbol_table().len()];
    let mut exported = 0;
    for symbol in file.dynamic_symbols() {
        let own = symbol.name().ok()?;
        let number = own
            .strip_prefix(PLACEHOLDER)
            .and_then(|rest| rest.rsplit('_').next()?.parse::<usize>().ok());
        let function = number.and_then(|number| functions.get(number)).map(String::as_str);
        let Some(name) = function.or(ENTRY_POINTS.contains(&own).then_some(own)) else { continue };
        overwrite(
            image,
            strings + symbol.elf_symbol().st_name(file.endian()) as usize,
            own.len() + 1,
            name,
        )?;
        let bucket = &mut buckets[(object::elf::hash(name.as_bytes()) % bucket_count) as usize];
        successors[symbol.index().0] = std::mem::replace(bucket, symbol.index().0 as u32);
        exported += 1;
    }
    let words: Vec<u8> =
        buckets.iter().chain(&successors).flat_map(|word| word.to_ne_bytes()).collect();
    image[table + 8..][..words.len()].copy_from_slice(&words);
    (exported == functions.len() + ENTRY_POINTS.len()).then_some(())
}

fn write_plan(image: &mut [u8], plan: &Entry) -> Option<()> {
    let start = memmem::find(LIBRARY, &PLAN_MARK.to_ne_bytes().repeat(2))?;
    let bytes = Vec::from_iter(record::words_of(plan).into_iter().flat_map(u64::to_ne_bytes));
    image[start..][..PLAN_WORDS * 8].get_mut(..bytes.len()).map(|room| room.copy_from_slice(&bytes))
}
