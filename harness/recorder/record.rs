//! The record of one process. The recorder and the harness both compile this file.
//!
//! A record is a mapped file of 64-bit words, so it can be read while the process runs and after
//! it was killed. It starts with the totals, and entries follow. An entry's first word holds its
//! length, and gets its kind once the rest is written. An entry is known by its position.

/// Its last byte is the version.
pub const MAGIC: u64 = u64::from_le_bytes(*b"cufault\x01");
/// The card maps memory in pages of this size.
pub const PAGE: u64 = 2 << 20;
pub const MOST_WORDS: usize = 8 << 20;
/// A file of one word, which counts the records that were begun, so that a lost record is noticed.
pub const ROLL: &str = "roll";
/// Where the harness writes the plan into the library, and the words that it may take there.
pub const PLAN_MARK: u64 = u64::from_le_bytes(*b"The plan");
pub const PLAN_WORDS: usize = 8192;
/// Gives a process the mark that it starts under.
pub const MARK_VARIABLE: &str = "CUDAFAULT_MARK";
/// In nanoseconds. Queries that are further apart than this are not one wait.
pub const LONGEST_PAUSE_IN_POLLING: u64 = 2_000_000_000;

#[derive(Clone, Copy)]
pub enum Total {
    Magic,
    /// The words that entries have taken.
    Used,
    /// A clock that ticks with each launch, copy and wait.
    Work,
    /// All that was launched up to this tick has finished well.
    Synced,
    /// How many contexts have work that nobody has waited for.
    Unsettled,
    /// Contexts that ended on a card too full for the search for a late fault.
    Unproven,
    /// Failures and objects that found no room.
    Lost,
    LostLaunches,
    LostBuffers,
    /// The process has reached its exit handlers.
    Exited,
    /// The process has called `_exit`.
    Quit,
    /// The runtime's own errors are seen, or there is no runtime.
    SeesRuntime,
    /// An allocation was refused on purpose.
    Refused,
    /// Allocations that the guard served, those of them that it followed closely, and the rest.
    Guarded,
    FollowedClosely,
    Unguarded,
    StrayWrites,
    /// The tick at which the first fault came to light.
    FaultedBy,
    /// Names the present stretch of the run, such as one test; and its first tick, unless the
    /// process was only started within it.
    Mark,
    MarkedAt,
}

pub const TOTALS: usize = 24;
pub const ARGUMENT_WORDS: usize = 128;

/// The last words of a site, which change as the process runs.
#[derive(Clone, Copy)]
pub enum Count {
    Calls,
    Released,
    LiveBytes,
    Peak,
    /// At how many ticks the live objects reached a new peak, and the first and last of those.
    Rises,
    FirstRise,
    LastRise,
    /// The tick of the latest call.
    Latest,
    /// Of the released objects: those that went with the last release of a primary context.
    Abandoned,
    AbandonedBytes,
    /// The time of the last rise, and the card's free memory at about that time.
    RoseAt,
    FreeBytes,
    /// The mark under which the site last made an object, and the live objects and bytes among all
    /// that the site made under that mark.
    Mark,
    MarkedLive,
    MarkedBytes,
    /// Of calls that lacked a context: how many were repeated with one.
    Retried,
    /// Of launches: how many are known to have come before a wait that ended well.
    Finished,
}

pub const COUNTS: usize = 17;
/// Fewer new peaks than this may be a warm-up.
pub const RISES_OF_GROWTH: u64 = 8;

/// The words of a buffer. Once it has long been freed, they are used for another.
#[derive(Clone, Copy)]
pub enum Part {
    Address,
    Bytes,
    /// The sites that made and freed the buffer, or `UNKNOWN` for a lost site. `FreedAt` is zero
    /// while the buffer is live.
    MadeAt,
    FreedAt,
    /// Higher for a later buffer.
    Serial,
    /// The tick of the first work that came after it was freed.
    FreedBefore,
    /// The guard unmapped it when one stream freed it, and its last launch was on another.
    Overtook,
}

pub const PARTS: usize = 7;
pub const UNKNOWN: u64 = 1;

/// What happened at a site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Event {
    /// The first call of a function.
    #[default]
    Called,
    /// With the status.
    Failed(i32),
    /// With the signal.
    Crashed(i32),
    /// An object that should be released.
    Made,
    /// The driver was asked for memory.
    Allocated,
    Mapped,
    Freed,
    Launched,
    /// A kernel was put into a graph.
    Captured,
    LaunchedGraph,
    /// Any other call that can block.
    Waited,
}

pub trait Field<'a>: Sized {
    fn put(&self, out: &mut dyn FnMut(u64));
    fn take(words: &mut &'a [u64]) -> Option<Self>;
}

macro_rules! entries {
    ($($(#[$about:meta])* $kind:literal $name:ident {
        $($(#[$field_about:meta])* $field:ident: $type:ty,)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Entry<'a> {
            $($(#[$about])* $name { $($(#[$field_about])* $field: $type,)* },)*
        }

        impl<'a> Entry<'a> {
            /// Hands over every word but the first, and returns the kind.
            pub fn put(&self, out: &mut dyn FnMut(u64)) -> u64 {
                match self {
                    $(Self::$name { $($field,)* } => {
                        $($field.put(out);)*
                        $kind
                    })*
                }
            }

            fn take(kind: u64, mut words: &'a [u64]) -> Option<Self> {
                let entry = match kind {
                    $($kind => Self::$name { $($field: Field::take(&mut words)?,)* },)*
                    _ => return None,
                };
                words.is_empty().then_some(entry)
            }
        }
    };
}

entries! {
    1 Process {
        pid: u64,
        program: &'a [u8],
        folder: &'a [u8],
        rank: &'a [u8],
        /// The version of the process's Python, if it has one.
        python: &'a [u8],
        reads_python: bool,
    }
    2 Module {
        start: u64,
        end: u64,
        bias: u64,
        name: &'a [u8],
    }
    /// The name of a Python file as Python keeps it, in characters of `width` bytes.
    3 PythonFile {
        width: u64,
        characters: &'a [u8],
    }
    /// One call stack of one function.
    4 Site {
        event: Event,
        call: &'a [u8],
        /// It came through a link-time wrapper.
        is_linked: bool,
        kernel: &'a [u8],
        /// The library's own words for a failure.
        error: &'a [u8],
        message: &'a [u8],
        /// Return addresses, innermost first.
        native: &'a [u64],
        /// For each frame, the position of its file in the high half and its line in the low.
        python: &'a [u64],
        /// The same in every run of the program.
        identity: u64,
        /// On a clock that all processes share.
        time: u64,
        counts: [u64; COUNTS],
    }
    /// What a context answered when the recorder waited for its work.
    5 Probe {
        status: u64,
        is_at_exit: bool,
    }
    /// Bytes of the driver's log that the recorder's own calls caused.
    8 OwnLog {
        start: u64,
        end: u64,
    }
    6 Buffer {
        parts: [u64; PARTS],
    }
    /// A recent launch, whose words are later used for another, or a launch in a graph.
    9 Launch {
        site: u64,
        tick: u64,
        /// How many of the words are its arguments.
        length: u64,
        arguments: &'a [u64],
    }
    /// The guard found a byte of the pattern beside a buffer changed.
    10 StrayWrite {
        address: u64,
        range: [u64; 2],
        made_at: u64,
        /// The sites of the launches that had been given the buffer since the pattern was whole.
        suspects: &'a [u64],
    }
    /// The start and the end of each range of the host's own memory, at the time of a fault.
    11 HostMemory {
        bounds: &'a [u64],
    }
    /// A call that has not returned, unless its site is zero. The words are later used for another.
    20 Wait {
        site: u64,
        since: u64,
        /// If it is a series of queries: the time of the latest.
        polled_at: u64,
    }
    /// What the harness asks of a recorder that stands in for a library. No record holds it.
    7 Plan {
        folder: &'a [u8],
        /// The real library, and the names of the exported stubs with a zero after each.
        library: &'a [u8],
        exports: &'a [u8],
        is_driver: bool,
        /// The program has link-time wrappers too.
        is_linked: bool,
        /// The identity of the site whose first allocation the driver is to refuse, or zero.
        refuse: u64,
        /// The folder for GPU core dumps, if they are wanted.
        dumps: &'a [u8],
        /// The folder for the pipes through which a dump can be demanded, if that is wanted.
        dump_pipes: &'a [u8],
        guards: bool,
        /// The unmapped page comes before each buffer, rather than after it.
        guards_start: bool,
        seed: u64,
    }
}

pub fn file_name(number: u64) -> String {
    format!("{number}.record")
}

/// A file beside a process's pipe, which says that the coming dump was demanded and shows no fault.
pub fn demand_name(pid: u32) -> String {
    format!("{pid}.demanded")
}

pub fn first_word(kind: u64, length: usize) -> u64 {
    kind << 32 | length as u64
}

pub fn words_of(entry: &Entry) -> Vec<u64> {
    let mut words = vec![0];
    let kind = entry.put(&mut |word| words.push(word));
    words[0] = first_word(kind, words.len());
    words
}

/// Each entry with its position. An unfinished or damaged entry is `None`.
pub fn entries(
    words: &[u64],
    mut position: usize,
) -> impl Iterator<Item = (u64, Option<Entry<'_>>)> {
    std::iter::from_fn(move || {
        let (start, first) = (position, *words.get(position)?);
        let length = first as u32 as usize;
        let rest = words.get(start + 1..start + length);
        position = if rest.is_some() { start + length } else { words.len() };
        Some((start as u64, rest.and_then(|rest| Entry::take(first >> 32, rest))))
    })
}

/// The name that a person writes: without `_v2`, `_ptsz` or `_ptds`.
pub fn written_name(symbol: &str) -> &str {
    let name = declared_name(symbol);
    let versioned = name.rsplit_once("_v").filter(|(_, digits)| digits.parse::<u32>().is_ok());
    versioned.map_or(name, |(base, _)| base)
}

/// Headers do not declare the per-thread-stream variants, which have the type of the plain name.
pub fn declared_name(symbol: &str) -> &str {
    symbol.strip_suffix("_ptsz").or_else(|| symbol.strip_suffix("_ptds")).unwrap_or(symbol)
}

impl Field<'_> for u64 {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        out(*self);
    }

    fn take(words: &mut &[u64]) -> Option<Self> {
        words.split_off_first().copied()
    }
}

impl Field<'_> for bool {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        out(u64::from(*self));
    }

    fn take(words: &mut &[u64]) -> Option<Self> {
        u64::take(words).map(|word| word != 0)
    }
}

impl<const N: usize> Field<'_> for [u64; N] {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        self.iter().copied().for_each(out);
    }

    fn take(words: &mut &[u64]) -> Option<Self> {
        words.split_off(..N)?.try_into().ok()
    }
}

impl<'a> Field<'a> for &'a [u64] {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        out(self.len() as u64);
        self.iter().copied().for_each(out);
    }

    fn take(words: &mut &'a [u64]) -> Option<Self> {
        let length = u64::take(words)?;
        words.split_off(..length as usize)
    }
}

impl<'a> Field<'a> for &'a [u8] {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        out(self.len() as u64);
        for chunk in self.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            out(u64::from_ne_bytes(word));
        }
    }

    fn take(words: &mut &'a [u64]) -> Option<Self> {
        let length = u64::take(words)? as usize;
        let holding = words.split_off(..length.div_ceil(8))?;
        // SAFETY: those words hold at least that many bytes, and any bits are a byte.
        Some(unsafe { std::slice::from_raw_parts(holding.as_ptr().cast(), length) })
    }
}

impl Field<'_> for Event {
    fn put(&self, out: &mut dyn FnMut(u64)) {
        let (kind, number) = match *self {
            Self::Called => (0, 0),
            Self::Failed(status) => (1, status),
            Self::Crashed(signal) => (2, signal),
            Self::Made => (3, 0),
            Self::Allocated => (4, 0),
            Self::Mapped => (5, 0),
            Self::Freed => (6, 0),
            Self::Launched => (7, 0),
            Self::Captured => (8, 0),
            Self::LaunchedGraph => (9, 0),
            Self::Waited => (10, 0),
        };
        out(kind << 32 | u64::from(number as u32));
    }

    fn take(words: &mut &[u64]) -> Option<Self> {
        use Event::*;
        let word = u64::take(words)?;
        let (failed, crashed) = (Failed(word as i32), Crashed(word as i32));
        [
            Called,
            failed,
            crashed,
            Made,
            Allocated,
            Mapped,
            Freed,
            Launched,
            Captured,
            LaunchedGraph,
            Waited,
        ]
        .get((word >> 32) as usize)
        .copied()
    }
}
