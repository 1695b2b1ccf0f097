//! The live contexts, and the work in each that nobody has waited for.

use std::time::Instant;

/// Further streams are lumped together, and only a wait for the whole context covers them.
const MOST_STREAMS: usize = 64;
const OTHER_STREAMS: usize = usize::MAX;
/// Stands for the stream of a copy, which any later wait covers.
pub const COPIES: usize = usize::MAX - 1;

pub const PER_THREAD: usize = 2;

/// One number for each stream, however a function without `_ptsz` is given it.
pub fn identify(stream: usize) -> usize {
    const LEGACY: usize = 1;
    match stream {
        0 => LEGACY,
        PER_THREAD => crate::system::pthread_self(),
        _ => stream,
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    Primary,
    Created,
    /// With the green context's own handle.
    Green(usize),
    /// Its creation was not seen, so its end may be missed too, and the recorder never passes its
    /// handle to the driver.
    #[default]
    Found,
}

#[derive(Clone, Default)]
pub struct Context {
    pub handle: usize,
    pub kind: Kind,
    pub device: i32,
    pub references: u32,
    /// Since it was last probed.
    pub has_worked: bool,
    /// A kernel has been launched since the last search for a late fault.
    pub is_unproven: bool,
    /// The last search for a late fault found no room on the card.
    pub was_full: bool,
    pub proven_at: Option<Instant>,
    /// The recorder's own stream for that search, or zero.
    pub own_stream: usize,
    /// Each stream with the ticks of its first and last unfinished work.
    busy: Vec<(usize, [u64; 2])>,
}

/// The live contexts, and how many others ended with work that nobody had waited for.
#[derive(Default)]
pub struct Contexts(pub Vec<Context>, u64);

impl Context {
    pub fn is_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    /// Whether a wait for this stream, or for all, would leave it idle.
    pub fn is_idle_after(&self, stream: Option<usize>, tick: u64) -> bool {
        self.busy.iter().all(|(known, [_, last])| covers(stream, *known) && *last <= tick)
    }

    /// Says whether the stream was idle.
    pub fn work(&mut self, stream: usize, tick: u64) -> bool {
        self.has_worked = true;
        self.is_unproven |= stream != COPIES;
        let is_full = self.busy.len() >= MOST_STREAMS;
        let is_same = |known: usize| known == stream || is_full && known == OTHER_STREAMS;
        if let Some((_, [_, last])) = self.busy.iter_mut().find(|(known, _)| is_same(*known)) {
            *last = tick.max(*last);
            return false;
        }
        self.busy.push((if is_full { OTHER_STREAMS } else { stream }, [tick; 2]));
        true
    }

    /// A wait that began at `tick` has succeeded, for one stream or for all.
    pub fn finish(&mut self, stream: Option<usize>, tick: u64) {
        self.busy.retain_mut(|(known, [first, last])| {
            if covers(stream, *known) {
                *first = (*first).max(tick + 1);
            }
            first <= last
        });
    }
}

fn covers(waited_for: Option<usize>, stream: usize) -> bool {
    waited_for.is_none_or(|waited_for| waited_for == stream || stream == COPIES)
}

impl Contexts {
    /// `device` counts only if the context is new.
    pub fn entry(&mut self, handle: usize, device: i32) -> &mut Context {
        let known = self.0.iter().position(|context| context.handle == handle);
        let index = known.unwrap_or_else(|| {
            self.0.push(Context { handle, device, ..Context::default() });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    pub fn matching(&self, fits: impl Fn(&Context) -> bool) -> Vec<Context> {
        self.0.iter().filter(|context| fits(context)).cloned().collect()
    }

    pub fn unsettled(&self) -> u64 {
        self.0.iter().filter(|context| context.is_busy()).count() as u64 + self.1
    }

    pub fn end(&mut self, goes: impl Fn(&Context) -> bool) {
        self.1 +=
            self.0.extract_if(.., |context| goes(context)).filter(Context::is_busy).count() as u64;
    }

    /// The tick of the oldest work that may still be running.
    pub fn oldest_work(&self) -> Option<u64> {
        self.0.iter().flat_map(|context| &context.busy).map(|(_, [first, _])| *first).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_covers_its_own_stream_up_to_when_it_began() {
        let mut contexts = Contexts::default();
        for (context, stream, tick) in [(1, 10, 1), (1, 11, 2), (2, 10, 3), (1, 10, 5)] {
            contexts.entry(context, 0).work(stream, tick);
        }
        contexts.entry(1, 0).finish(Some(10), 4);
        assert_eq!((contexts.oldest_work(), contexts.unsettled()), (Some(2), 2));
        contexts.entry(1, 0).finish(Some(11), 6);
        contexts.entry(2, 0).finish(None, 7);
        assert_eq!((contexts.oldest_work(), contexts.unsettled()), (Some(5), 1));
    }

    #[test]
    fn streams_past_the_limit_stay_busy_until_the_whole_context_is_waited_for() {
        let mut contexts = Contexts::default();
        let context = contexts.entry(1, 0);
        (0..1000).for_each(|stream| _ = context.work(stream, 1));
        (0..1000).for_each(|stream| context.finish(Some(stream), 2));
        assert!(context.is_busy());
        context.finish(None, 2);
        assert!(!context.is_busy());
    }
}
