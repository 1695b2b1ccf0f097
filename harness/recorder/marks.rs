//! Marks part a run into stretches, such as tests, so that each can be judged by itself.

use std::sync::atomic::Ordering::Relaxed;

use crate::hooks::guard;
use crate::probe::{self, Occasion};
use crate::process::{self, IS_BUSY};
use crate::record::Total;
use crate::system::locked;

/// The bits of [`cudafault_settle`]'s result.
const HAS_FAULTED: u32 = 1;
const IS_STILL_RUNNING: u32 = 2;
const HOLDS_OBJECTS: u32 = 4;

/// What follows belongs to `mark`. While `owns_objects` is false, new objects may outlive the mark.
#[unsafe(no_mangle)]
extern "C" fn cudafault_mark(mark: u64, owns_objects: bool) {
    process::OWNS_OBJECTS.store(owns_objects, Relaxed);
    let Some(process) = process::existing() else { return };
    if process.record.total(Total::Mark).swap(mark, Relaxed) != mark {
        process.record.total(Total::MarkedAt).store(process.tick() + 1, Relaxed);
    }
}

/// How many processes of the run have a record, besides this one.
#[unsafe(no_mangle)]
extern "C" fn cudafault_other_processes() -> u32 {
    let own = process::existing().is_some();
    process::on_roll().saturating_sub(own.into()) as u32
}

/// Waits a little for all work, so that a fault shows within the stretch that launched it.
#[unsafe(no_mangle)]
extern "C" fn cudafault_settle() -> u32 {
    let Some(process) = process::existing() else { return 0 };
    // A process whose first call came after the mark was set took the mark from `MARK_VARIABLE`,
    // and has no first tick for it.
    process.record.total(Total::MarkedAt).fetch_max(1, Relaxed);
    IS_BUSY.set(true);
    probe::settle(process, Occasion::Precaution, |context| {
        context.is_busy() || context.is_unproven
    });
    let total = |total| process.record.total(total).load(Relaxed);
    let is_running = locked(&process.contexts).oldest_work().is_some();
    let holds_objects = locked(&process.ledger).holds_any_of(total(Total::Mark));
    IS_BUSY.set(false);
    if !is_running && !process.is_capturing() {
        guard::check_all_patterns();
    }
    u32::from(total(Total::FaultedBy) != 0 || total(Total::StrayWrites) != 0) * HAS_FAULTED
        + u32::from(is_running) * IS_STILL_RUNNING
        + u32::from(holds_objects) * HOLDS_OBJECTS
}
