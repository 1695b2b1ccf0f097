//! Points modules' import tables at our stubs, for the libraries that cannot be stood in for.
//!
//! A library's RPATH beats `LD_LIBRARY_PATH`, and the runtime and its libraries are found that way.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::hash::BuildHasherDefault;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::slots::{self, Target};
use crate::hash::WordMap;
use crate::system::{Module, read, string};
use crate::{ending, forks, owners, plan, python};

/// The start of each library's file name, and of its functions' names. The runtime is first.
const LIBRARIES: [(&str, &str); 7] = [
    ("libcudart", "cuda"),
    ("libcublas", "cublas"),
    ("libcufft", "cufft"),
    ("libcurand", "curand"),
    ("libcusolver", "cusolver"),
    ("libcusparse", "cusparse"),
    ("libnvrtc", "nvrtc"),
];

const DYNAMIC: u32 = 2;
const NEEDED: usize = 1;
const STRINGS: usize = 5;
const SYMBOLS: usize = 6;
const STRINGS_SIZE: usize = 10;
/// The tags of each table of relocations, of its size, and of how many at its start name no symbol.
const RELOCATIONS: [[usize; 3]; 2] = [[23, 2, usize::MAX], [7, 8, 0x6fff_fff9]];
const GLOB_DAT: usize = if cfg!(target_arch = "aarch64") { 1025 } else { 6 };
const JUMP_SLOT: usize = GLOB_DAT + 1;

/// Says whether the runtime's own errors are seen, or there is no runtime to see.
pub fn divert() -> bool {
    static SEES_RUNTIME: AtomicBool = AtomicBool::new(false);
    static CANDIDATES: Mutex<Candidates> = Mutex::new(Candidates::NONE);
    // Nobody waits for this lock, so it is safe beside the loader's, and after a fork.
    let (mut kept, mut afresh) = (CANDIDATES.try_lock(), Candidates::NONE);
    let candidates = kept.as_deref_mut().unwrap_or(&mut afresh);
    let (plan, mut providers) = (plan::get(), Vec::new());
    if plan.is_driver && !plan.is_linked {
        forks::each_module(&mut |module| {
            providers.extend(Tables::of(module).and_then(|tables| tables.as_provider()));
            true
        });
    }
    // This writes to read-only tables too, with no change of protection for the loader to race with.
    let Ok(memory) = File::options().write(true).open("/proc/self/mem") else { return false };
    forks::each_module(&mut |module| {
        let is_own = module.range().contains(&(divert as *const () as usize));
        let Some(tables) = Tables::of(module).filter(|_| !is_own) else { return true };
        for import in candidates.of(&tables) {
            let stub = import.in_c_library().or_else(|| import.in_provider(&providers));
            let write = |stub: usize| memory.write_all_at(&stub.to_ne_bytes(), import.place as u64);
            if stub.is_some_and(|stub| write(stub).is_ok()) && import.name.starts_with("cuda") {
                SEES_RUNTIME.store(true, Relaxed);
            }
        }
        true
    });
    SEES_RUNTIME.load(Relaxed) || plan.is_linked || !plan.is_driver
}

/// Each module's relocations whose names are of interest. A framework has very many others, and all
/// modules are visited after every load, since one may have been visited before it was relocated.
struct Candidates {
    by_table: WordMap<Range<usize>, Vec<usize>>,
    /// The loader's count. After an unload, another module may have the same address.
    unloads: u64,
}

impl Candidates {
    const NONE: Self =
        Self { by_table: WordMap::with_hasher(BuildHasherDefault::new()), unloads: 0 };

    fn of<'a>(&mut self, tables: &'a Tables<'a>) -> Vec<Import<'a>> {
        if self.unloads != tables.module.unloads {
            self.unloads = tables.module.unloads;
            self.by_table.clear();
        }
        // SAFETY: each address is a step through one of this module's tables, or was kept under
        // that table's bounds.
        let import = |at: usize| unsafe { tables.import(at) };
        let is_candidate = |at: &usize| {
            import(*at).is_some_and(|import| {
                import.library().is_some() || ending::replacement(import.name, false).is_some()
            })
        };
        let find = |table: &Range<usize>| table.clone().step_by(24).filter(is_candidate).collect();
        let in_table = |table| self.by_table.entry(table).or_insert_with_key(find).clone();
        tables.relocations().flat_map(in_table).filter_map(import).collect()
    }
}

/// One of `LIBRARIES`, as it is loaded.
struct Provider {
    library: (&'static str, &'static str),
    range: Range<usize>,
    /// Its string table, which tells its functions from others whose names resemble them.
    names: String,
}

/// The dynamic segment of a module that is being visited.
struct Tables<'a> {
    module: &'a Module,
    entries: &'a [[usize; 2]],
    range: Range<usize>,
    symbols: Option<usize>,
    strings: Option<usize>,
}

/// An entry of an import table.
struct Import<'a> {
    tables: &'a Tables<'a>,
    name: &'a str,
    place: usize,
    /// Where it leads now, unless the loader has left it to be bound at its first call.
    bound: Option<usize>,
}

impl<'a> Tables<'a> {
    fn of(module: &'a Module) -> Option<Self> {
        let dynamic = module.segments().iter().find(|segment| segment.kind == DYNAMIC)?;
        let start = module.bias.wrapping_add(dynamic.address) as *const [usize; 2];
        // SAFETY: the segment is mapped, and is a table of tags and values.
        let entries = unsafe { std::slice::from_raw_parts(start, dynamic.size / 16) };
        let bare = Self { module, entries, range: module.range(), symbols: None, strings: None };
        Some(Self { symbols: bare.table(SYMBOLS), strings: bare.table(STRINGS), ..bare })
    }

    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        let used = self.entries.iter().take_while(|entry| entry[0] != 0);
        used.filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn value(&self, tag: usize) -> Option<usize> {
        self.values(tag).next()
    }

    /// The loader has added the bias, unless the segment is read-only.
    fn table(&self, tag: usize) -> Option<usize> {
        let bias = self.module.bias;
        self.value(tag).map(|at| if at < bias { at.wrapping_add(bias) } else { at })
    }

    fn needed(&self) -> impl Iterator<Item = &'a CStr> {
        let strings = self.strings;
        // SAFETY: the module's own tables give each offset into its strings.
        self.values(NEEDED).filter_map(move |offset| Some(unsafe { string(strings? + offset) }))
    }

    fn as_provider(&self) -> Option<Provider> {
        let file = self.module.name().to_str().ok()?.rsplit('/').next()?;
        let library = LIBRARIES.into_iter().find(|(start, _)| file.starts_with(start))?;
        let (start, size) = (self.strings? as *const u8, self.value(STRINGS_SIZE)?);
        // SAFETY: that is the mapped string table.
        let names = String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start, size) });
        Some(Provider { library, range: self.range.clone(), names: names.into() })
    }

    /// The part of each table of relocations that may name symbols.
    fn relocations(&self) -> impl Iterator<Item = Range<usize>> {
        RELOCATIONS.iter().filter_map(|[start, size, unnamed]| {
            let start = self.table(*start)?;
            Some(start + self.value(*unnamed).unwrap_or(0) * 24..start + self.value(*size)?)
        })
    }

    /// What a relocation imports, unless that has a C++ name.
    ///
    /// # Safety
    /// `at` is the address of an entry in one of [`Self::relocations`].
    unsafe fn import(&'a self, at: usize) -> Option<Import<'a>> {
        // SAFETY: a relocation starts with its place, and then its symbol and type.
        let [offset, info] = unsafe { read::<[usize; 2]>(at) };
        let kind = Some(info & 0xffff_ffff).filter(|kind| [JUMP_SLOT, GLOB_DAT].contains(kind))?;
        let (symbol, place) = (self.symbols? + (info >> 32) * 24, self.module.bias + offset);
        // SAFETY: a symbol holds its name and its section there, and the place is a word of the module.
        let (name, section, bound) = unsafe {
            (self.strings? + read::<u32>(symbol) as usize, read::<u16>(symbol + 6), read(place))
        };
        // SAFETY: a name has at least its terminator, and is in the module's strings.
        let name =
            unsafe { (section == 0 && read::<[u8; 2]>(name) != *b"_Z").then(|| string(name)) }?;
        let is_lazy = kind == JUMP_SLOT && self.range.contains(&bound);
        Some(Import {
            tables: self,
            name: name.to_str().ok()?,
            place,
            bound: (!is_lazy).then_some(bound),
        })
    }
}

impl Import<'_> {
    fn in_c_library(&self) -> Option<usize> {
        let is_python =
            python::address().is_some_and(|address| self.tables.range.contains(&address));
        let [real, ours] = ending::replacement(self.name, is_python)?;
        self.bound.is_none_or(|bound| bound == real).then_some(ours)
    }

    /// The one of `LIBRARIES` that its name belongs to.
    fn library(&self) -> Option<(&'static str, &'static str)> {
        let name = self
            .name
            .strip_prefix("__")
            .filter(|name| name.starts_with("cudaLaunch"))
            .unwrap_or(self.name);
        let has_prefix = |prefix| {
            name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
        };
        LIBRARIES.into_iter().find(|(_, prefix)| has_prefix(*prefix))
    }

    fn in_provider(&self, providers: &[Provider]) -> Option<usize> {
        let (name, library) = (self.name, self.library()?);
        // A framework asks for the device several times in each operation, and tries a library's
        // algorithms until one works.
        let is_packaged = || {
            owners::is_packaged(OsStr::from_bytes(self.tables.module.name().to_bytes()).as_ref())
        };
        if name == "cudaGetDevice"
            || !slots::returns_status(name)
            || library != LIBRARIES[0] && is_packaged()
        {
            return None;
        }
        let needed = self
            .tables
            .needed()
            .find(|needed| needed.to_bytes().starts_with(library.0.as_bytes()))?;
        let mut providers = providers.iter().filter(|provider| provider.library == library);
        let target = match self.bound {
            Some(bound) => providers
                .any(|provider| provider.range.contains(&bound))
                .then_some(Target::Known(bound)),
            None => providers
                .any(|provider| provider.names.contains(&format!("{}\0", self.name)))
                .then(|| Target::Unbound(needed.into())),
        };
        slots::stand_in(self.name, target?)
    }
}
