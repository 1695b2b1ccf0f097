//! What every stub does before and after the real function.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::nestings::KnownNestings;
use super::{imports, slots};
use crate::call::{Call, IN_REGISTERS, Kept};
use crate::hash::mix;
use crate::process::{self, IS_BUSY};
use crate::record::Total;
use crate::sites::Origin;
use crate::{ending, stack, system};

/// A library calls the runtime, which calls the driver.
const MOST_NESTED: usize = 8;

/// What the stub keeps aside, so that the stack is the caller's own. `stubs.rs` relies on the
/// offsets of the first two fields.
#[repr(C)]
pub struct Frame {
    returns_to: usize,
    callers_register: usize,
    call: Call,
}

/// What the stub is to call, and its frame. Without a frame it jumps there and is done.
#[repr(C)]
pub struct Onward(usize, *mut Frame);

struct Thread {
    /// A bit for each frame that is in use.
    taken: Cell<u32>,
    frames: [UnsafeCell<MaybeUninit<Frame>>; MOST_NESTED],
    known_nestings: KnownNestings,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { taken: Cell::new(0), frames: [const { UnsafeCell::new(MaybeUninit::uninit()) }; _], known_nestings: KnownNestings::new() }
    };
}

extern "C" fn not_initialised() -> usize {
    3
}

/// Runs our own code with the program's `errno` preserved, and with `IS_BUSY` set, so that a call
/// from a signal handler leaves the recorder alone.
fn as_guest<T>(work: impl FnOnce() -> T) -> T {
    let errno = system::__errno_location();
    // SAFETY: it is this thread's `errno`.
    let programs = unsafe { *errno };
    IS_BUSY.set(true);
    let result = work();
    IS_BUSY.set(false);
    // SAFETY: as above.
    unsafe { *errno = programs };
    result
}

pub extern "C" fn before(
    registers: &mut [usize; IN_REGISTERS],
    number: usize,
    floor: usize,
    returns_to: usize,
) -> Onward {
    let unwatched = |address| Onward(address, std::ptr::null_mut());
    let Some(slot) = slots::get(number).filter(|slot| slot.address() != 0) else {
        return unwatched(not_initialised as *const () as usize);
    };
    let function = &slot.function;
    if !slot.is_watched() || IS_BUSY.get() {
        return unwatched(slot.address());
    }
    let watch = |thread: &Thread| {
        let process = process::existing().or_else(|| process::start(ending::watch))?;
        let origin =
            Origin { name: function.name, is_linked: function.is_linked, floor, returns_to };
        let outer = (thread.taken.get() != 0).then(|| thread.outermost_around(&origin)).flatten();
        let taken = thread.taken.get();
        let Some(frame) = thread.frames.get(taken.trailing_ones() as usize) else {
            process.record.count(Total::Lost);
            return None;
        };
        thread.taken.set(taken | 1 << taken.trailing_ones());
        let (is_nested, kept) = (outer.is_some(), Kept::default());
        let call = Call {
            process,
            function,
            origin: outer.unwrap_or(origin),
            floor,
            returns_to,
            is_nested,
            registers: *registers,
            result: 0,
            status: 0,
            answer: None,
            kept,
        };
        // SAFETY: the frame was free, and is this call's until `after`.
        let frame =
            unsafe { &mut *frame.get() }.write(Frame { returns_to, callers_register: 0, call });
        function.hooks_before.iter().for_each(|hook| hook(&mut frame.call));
        *registers = frame.call.registers;
        let is_answered = frame.call.answer.is_some();
        Some(Onward(
            if is_answered { not_initialised as *const () as usize } else { slot.address() },
            frame,
        ))
    };
    as_guest(|| THREAD.with(watch)).unwrap_or_else(|| unwatched(slot.address()))
}

/// Returns what the caller is to get.
pub extern "C" fn after(frame: &mut Frame, result: usize) -> usize {
    let place = std::ptr::from_mut(frame);
    let call = &mut frame.call;
    as_guest(|| {
        (call.result, call.status) = (result, call.answer.unwrap_or(result as i32));
        let (function, process) = (call.function, call.process);
        function.hooks_after.iter().for_each(|hook| hook(call));
        let have_changed = &process.sites.modules.have_changed;
        if have_changed.load(Relaxed) && have_changed.swap(false, Relaxed) && imports::divert() {
            process.record.count(Total::SeesRuntime);
        }
        let answer = call.answer.map_or(result, |status| status as u32 as usize);
        THREAD.with(|thread| {
            let index = thread.frames.iter().position(|own| own.get().cast() == place);
            thread.taken.set(thread.taken.get() & !index.map_or(0, |index| 1 << index));
        });
        answer
    })
}

impl Thread {
    fn origin(&self, index: usize) -> Option<Origin> {
        // SAFETY: a frame that is taken has been written, and no hook is using it now.
        let read = || unsafe { (*self.frames[index].get()).assume_init_ref() }.call.origin;
        (self.taken.get() & 1 << index != 0).then(read)
    }

    /// The outermost call that this one is made within. A `longjmp` or an exception leaves its
    /// call's frame taken, and such frames are freed here.
    fn outermost_around(&self, inner: &Origin) -> Option<Origin> {
        (0..MOST_NESTED).find_map(|index| {
            let outer = self.origin(index)?;
            let is_running = self.is_around(&outer, inner)?;
            self.taken.set(self.taken.get() & !(u32::from(!is_running) << index));
            is_running.then_some(outer)
        })
    }

    /// Nothing if `outer` may be on another stack.
    fn is_around(&self, outer: &Origin, inner: &Origin) -> Option<bool> {
        // The depth is zero if the outer function ended in a tail call.
        let depth = outer.floor.checked_sub(inner.floor)?;
        let key =
            mix(mix(mix(0, inner.returns_to as u64), depth as u64), outer.name.as_ptr() as u64);
        if self.known_nestings.contains(key) {
            return Some(true);
        }
        let is_running = stack::is_running(outer.floor, outer.returns_to);
        if is_running == Some(true) {
            self.known_nestings.insert(key);
        }
        is_running
    }
}
