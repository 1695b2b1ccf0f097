//! Reads the record of each process. `harness/recorder/record.rs` defines it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::record::{self, Count, Entry, Event, Part, Total};
use crate::model::error_codes::{self, Api};
use crate::model::observation::FailedCall;
use crate::observe::symbols::kernel_name;
use crate::program::libraries;

const CHEVRONS: &str = "kernel<<<>>>";

#[derive(Clone, Debug, Default)]
pub struct ProcessRecord {
    pub pid: u32,
    pub program: PathBuf,
    pub folder: PathBuf,
    /// As torchrun, mpirun or srun gave it.
    pub rank: Option<u32>,
    /// The version of its Python, if it has one.
    pub python: Option<String>,
    pub reads_python: bool,
    /// The runtime's own errors were seen, or it has none.
    pub sees_runtime: bool,
    pub sites: Vec<Site>,
    /// In the order in which they were made.
    pub buffers: Vec<Buffer>,
    /// Only under the guard: recent launches, earliest first, and changes to its pattern.
    pub launches: Vec<Launch>,
    pub stray_writes: Vec<StrayWrite>,
    /// How many allocations the guard served, followed closely, and left to the driver.
    pub guarded: u64,
    pub followed_closely: u64,
    pub unguarded: u64,
    /// At the time of its first fault.
    pub host_memory: Vec<Range<u64>>,
    /// No launch after this tick is that fault's.
    pub faulted_by: u64,
    pub probes: Vec<Probe>,
    pub own_log: Vec<Range<usize>>,
    /// An allocation was refused on purpose.
    pub has_refused: bool,
    pub work: u64,
    pub synced: u64,
    /// It left work that nobody waited for, so a fault of that work was not seen.
    pub is_unsettled: bool,
    /// A context ended on a card too full for the search for a late fault.
    pub is_unproven: bool,
    pub lost: u64,
    pub lost_launches: u64,
    pub lost_buffers: u64,
    pub has_exited: bool,
    /// It called `_exit`.
    pub has_quit: bool,
    pub is_running: bool,
    /// The calls that have not returned.
    pub waits: Vec<Wait>,
    /// The time at which it last began a call that can block, such as a launch.
    pub last_active: u64,
    /// The mark of the present stretch of its run, and that stretch's first tick if the process set
    /// the mark itself.
    pub mark: u64,
    pub marked_at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub site: usize,
    pub since: u64,
    /// Of a series of queries, the time of the latest; otherwise zero.
    pub polled_at: u64,
}

/// One call stack of one function.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub event: Event,
    pub call: String,
    /// It came through a link-time wrapper.
    pub is_linked: bool,
    /// The symbol of a launch's kernel, if that is known.
    pub kernel: String,
    pub failure: Option<FailedCall>,
    pub stack: Stack,
    pub identity: u64,
    pub time: u64,
    pub calls: u64,
    pub released: u64,
    pub live_bytes: u64,
    pub rises: u64,
    pub first_rise: u64,
    pub last_rise: u64,
    pub latest: u64,
    pub abandoned: u64,
    pub abandoned_bytes: u64,
    pub rose_at: u64,
    pub free_bytes: u64,
    pub mark: u64,
    pub marked_live: u64,
    pub marked_bytes: u64,
    pub retried: u64,
    pub finished: u64,
}

impl Site {
    pub fn is_launch(&self) -> bool {
        matches!(self.event, Event::Launched | Event::LaunchedGraph)
    }
}

/// Innermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// Return addresses, as offsets into modules.
    pub native: Vec<(Arc<Path>, u64)>,
    pub python: Vec<(Arc<Path>, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Buffer {
    pub range: Range<u64>,
    /// Indices of sites.
    pub made_at: Option<usize>,
    pub freed_at: Option<usize>,
    /// The tick of the first work that came after it was freed.
    pub freed_before: Option<u64>,
    /// It was unmapped when one stream freed it, and its last launch was on another.
    pub free_overtook: bool,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub site: usize,
    pub tick: u64,
    pub arguments: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct StrayWrite {
    pub address: u64,
    pub buffer: Buffer,
    /// The sites of the launches that had been given the buffer.
    pub suspects: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probe {
    pub status: i32,
    pub is_at_exit: bool,
}

impl ProcessRecord {
    /// Stands for a process of which nothing is known.
    pub fn lost() -> Self {
        Self { lost: 1, sees_runtime: true, ..Self::default() }
    }

    pub fn has_ended_itself(&self) -> bool {
        self.has_exited || self.has_quit
    }

    /// Takes an entry that refers to sites. `sites` has each site's position in the record.
    fn take_with_sites(&mut self, entry: Entry, sites: &[u64]) {
        let index = |position: &u64| sites.binary_search(position).ok();
        match entry {
            Entry::Launch { site, tick, length, arguments } => {
                let arguments = arguments
                    .iter()
                    .take(length as usize)
                    .flat_map(|word| word.to_le_bytes())
                    .collect();
                self.launches.extend(index(&site).map(|site| Launch { site, tick, arguments }));
            }
            Entry::StrayWrite { address, range: [start, end], made_at, suspects } => {
                let buffer = Buffer {
                    range: start..end.max(start),
                    made_at: index(&made_at),
                    ..Buffer::default()
                };
                self.stray_writes.push(StrayWrite {
                    address,
                    buffer,
                    suspects: suspects.iter().filter_map(index).collect(),
                });
            }
            Entry::Wait { site, since, polled_at } => {
                self.last_active = self.last_active.max(since);
                self.waits.extend(index(&site).map(|site| Wait { site, since, polled_at }));
            }
            _ => {}
        }
    }

    /// The signal, and where it struck.
    pub fn crash(&self) -> Option<(i32, &Stack)> {
        self.sites.iter().find_map(|site| match site.event {
            Event::Crashed(signal) => Some((signal, &site.stack)),
            _ => None,
        })
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// Keeps every whole entry, and counts any other as lost.
pub fn parse(words: &[u64]) -> ProcessRecord {
    let totals = words.first_chunk::<{ record::TOTALS }>();
    let Some(totals) = totals.filter(|totals| totals[Total::Magic as usize] == record::MAGIC)
    else {
        return ProcessRecord::lost();
    };
    let total = |total: Total| totals[total as usize];
    let used = words.get(..total(Total::Used) as usize);
    let mut process = ProcessRecord {
        sees_runtime: total(Total::SeesRuntime) != 0,
        has_refused: total(Total::Refused) != 0,
        guarded: total(Total::Guarded),
        followed_closely: total(Total::FollowedClosely),
        unguarded: total(Total::Unguarded),
        faulted_by: total(Total::FaultedBy).wrapping_sub(1).saturating_add(1),
        work: total(Total::Work),
        synced: total(Total::Synced),
        is_unsettled: total(Total::Unsettled) != 0,
        is_unproven: total(Total::Unproven) != 0,
        lost: total(Total::Lost).min(u32::MAX.into()) + u64::from(used.is_none()),
        lost_launches: total(Total::LostLaunches),
        lost_buffers: total(Total::LostBuffers),
        has_exited: total(Total::Exited) != 0,
        has_quit: total(Total::Quit) != 0,
        mark: total(Total::Mark),
        marked_at: total(Total::MarkedAt),
        ..ProcessRecord::default()
    };
    let entries = Vec::from_iter(record::entries(used.unwrap_or(words), record::TOTALS));
    let mut places = Places::default();
    let mut buffers = Vec::new();
    for (position, entry) in &entries {
        match *entry {
            Some(Entry::Process { pid, program, folder, rank, python, reads_python }) => {
                (process.pid, process.rank) = (pid as u32, text(rank).parse().ok());
                (process.program, process.folder) = (path(program).into(), path(folder).into());
                (process.python, process.reads_python) =
                    ((!python.is_empty()).then(|| text(python)), reads_python);
            }
            Some(Entry::Module { start, end, bias, name }) => {
                let file = process.folder.join(if name.is_empty() {
                    &process.program
                } else {
                    path(name)
                });
                places.modules.push(Module {
                    position: *position,
                    range: start..end,
                    bias,
                    file: file.into(),
                });
            }
            Some(Entry::PythonFile { width, characters }) => {
                places
                    .python_files
                    .insert(*position, Path::new(&python_text(width, characters)).into());
            }
            Some(Entry::Probe { status, is_at_exit }) => {
                process.probes.push(Probe { status: status as i32, is_at_exit })
            }
            Some(Entry::OwnLog { start, end }) => {
                process.own_log.push(start as usize..end as usize)
            }
            Some(Entry::Buffer { parts }) => buffers.push(parts),
            Some(Entry::HostMemory { bounds }) => process
                .host_memory
                .extend(bounds.as_chunks().0.iter().map(|[start, end]| *start..*end)),
            Some(
                Entry::Site { .. }
                | Entry::Launch { .. }
                | Entry::StrayWrite { .. }
                | Entry::Wait { .. },
            ) => {}
            Some(Entry::Plan { .. }) | None => process.lost += 1,
        }
    }
    let sites = entries
        .iter()
        .filter_map(|(position, entry)| Some((*position, places.site(*position, (*entry)?)?)));
    let positions: Vec<u64>;
    (positions, process.sites) = sites.unzip();
    buffers.sort_by_key(|parts| parts[Part::Serial as usize]);
    process.buffers = buffers.iter().filter_map(|parts| buffer(parts, &positions)).collect();
    entries
        .iter()
        .filter_map(|(_, entry)| *entry)
        .for_each(|entry| process.take_with_sites(entry, &positions));
    process.launches.sort_by_key(|launch| launch.tick);
    process.lost += u64::from(process.pid == 0);
    process
}

fn buffer(parts: &[u64], sites: &[u64]) -> Option<Buffer> {
    let part = |part: Part| parts[part as usize];
    let range = part(Part::Address)..part(Part::Address).checked_add(part(Part::Bytes))?;
    let [made_at, freed_at] =
        [Part::MadeAt, Part::FreedAt].map(|site| sites.binary_search(&part(site)).ok());
    (!range.is_empty()).then_some(Buffer {
        range,
        made_at,
        freed_at,
        freed_before: (part(Part::FreedAt) != 0).then(|| part(Part::FreedBefore)),
        free_overtook: part(Part::Overtook) != 0,
    })
}

fn python_text(width: u64, characters: &[u8]) -> String {
    let point = |bytes: &[u8]| bytes.iter().rfold(0, |point, byte| point << 8 | u32::from(*byte));
    let points = characters.chunks(width.clamp(1, 4) as usize).map(point);
    points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

struct Module {
    position: u64,
    range: Range<u64>,
    bias: u64,
    file: Arc<Path>,
}

/// What a stack's words refer to.
#[derive(Default)]
struct Places {
    modules: Vec<Module>,
    python_files: HashMap<u64, Arc<Path>>,
}

impl Places {
    /// Another module may have had the address before, or have it later. One thread may also add a
    /// site while another is still listing its module.
    fn module_at(&self, position: u64, address: u64) -> Option<&Module> {
        let (earlier, later) = self
            .modules
            .split_at(self.modules.partition_point(|module| module.position < position));
        earlier.iter().rev().chain(later).find(|module| module.range.contains(&address))
    }

    fn site(&self, position: u64, entry: Entry) -> Option<Site> {
        let Entry::Site {
            event,
            call,
            is_linked,
            kernel,
            error,
            message,
            native,
            python,
            identity,
            time,
            counts,
        } = entry
        else {
            return None;
        };
        let in_module = |address: &u64| {
            self.module_at(position, *address)
                .map(|module| (module.file.clone(), address.wrapping_sub(module.bias)))
        };
        let in_file =
            |frame: &u64| Some((self.python_files.get(&(frame >> 32))?.clone(), *frame as u32));
        let (call, kernel, count) =
            (call_name(&text(call), is_linked), text(kernel), |count: Count| {
                counts[count as usize]
            });
        let failure = match event {
            Event::Failed(code) => {
                Some(failure(&call, &kernel, code, is_linked.then(|| [text(error), text(message)])))
            }
            _ => None,
        };
        Some(Site {
            stack: Stack {
                native: native.iter().filter_map(in_module).collect(),
                python: python.iter().filter_map(in_file).collect(),
            },
            event,
            call,
            is_linked,
            kernel,
            failure,
            identity,
            time,
            calls: count(Count::Calls),
            released: count(Count::Released),
            live_bytes: count(Count::LiveBytes),
            rises: count(Count::Rises),
            first_rise: count(Count::FirstRise),
            last_rise: count(Count::LastRise),
            latest: count(Count::Latest),
            abandoned: count(Count::Abandoned),
            abandoned_bytes: count(Count::AbandonedBytes),
            rose_at: count(Count::RoseAt),
            free_bytes: count(Count::FreeBytes),
            mark: count(Count::Mark),
            marked_live: count(Count::MarkedLive),
            marked_bytes: count(Count::MarkedBytes),
            retried: count(Count::Retried),
            finished: count(Count::Finished),
        })
    }
}

/// A call's name as snapshots hold it.
fn call_name(recorded: &str, is_linked: bool) -> String {
    match recorded {
        _ if !is_linked => recorded.trim_start_matches('_').into(),
        // nvcc's own calls belong to the launch that it generated them for.
        _ if recorded.starts_with("__cuda") => CHEVRONS.into(),
        "cudaLaunchKernelExC" => "cudaLaunchKernelEx".into(),
        _ => recorded.into(),
    }
}

/// `reported` is the library's own name and message for the status, if it was asked.
fn failure(call: &str, kernel: &str, code: i32, reported: Option<[String; 2]>) -> FailedCall {
    let api = libraries::of_symbol(call).map_or(Api::Runtime, |interface| interface.api);
    let [name, message] = reported.unwrap_or_else(|| {
        let known = error_codes::by_code(api, code).and_then(|status| status.message);
        [String::new(), known.unwrap_or_default().into()]
    });
    let kernel = (!kernel.is_empty()).then(|| kernel_name(kernel));
    FailedCall { call: call.into(), kernel, code, error: error_name(api, code, &name), message }
}

/// The library's own name for a code; else ours; else the number, for a code newer than both.
pub fn error_name(api: Api, code: i32, reported: &str) -> String {
    if !reported.is_empty() && !reported.contains(' ') {
        return reported.into();
    }
    error_codes::by_code(api, code).map_or_else(|| code.to_string(), |known| known.name.into())
}

#[cfg(test)]
#[path = "reader_tests.rs"]
mod tests;
