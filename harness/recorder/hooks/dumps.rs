//! Where a GPU core dump is asked for, and where the driver must be left to finish it.

use crate::call::{Call, Function};
use crate::probe::{self, Occasion};
use crate::{driver, dump, plan};

/// Whether its success tells the program that earlier kernels ran well.
fn waits(name: &str) -> bool {
    let may_reach_host =
        name.starts_with("cuMemcpy") && !name.contains("toD") && !name.contains("toA");
    may_reach_host || name.ends_with("Synchronize") || name.ends_with("Query")
}

fn wait_for_work(call: &Call) {
    probe::settle(call.process, Occasion::Precaution, |context| {
        context.is_busy() || context.is_unproven
    });
}

pub fn attach(function: &mut Function) {
    if plan::get().dumps.is_none() {
        return;
    }
    let waits = waits(function.name);
    match function.name {
        "cuInit" => function.on_success(|call, ()| {
            call.process.dumps.as_ref().inspect(|dumps| dumps.arm());
            plan::get().dump_pipes.inspect(|folder| dump::open_pipe(folder));
        }),
        // The driver reads a module while it dumps, and waits for the card itself before it unloads one.
        "cuModuleUnload" | "cuLibraryUnload" => function.before(|call, ()| wait_for_work(call)),
        _ if waits => function.before(|call, ()| call.kept.faults = call.process.faults()),
        name if name.contains("Get") => {}
        // A dump can take seconds, in which the driver accepts calls that it would have failed.
        _ => function.before(|call, ()| {
            call.process.dumps.as_ref().inspect(|dumps| dumps.if_begun(|| wait_for_work(call)));
        }),
    }
    function.after(move |call, ()| {
        if waits || call.status != 0 {
            let status = call.process.true_status(call.status, call.kept.faults);
            call.answer(status);
        }
    });
}

/// The card runs on after a dump, so a copy that is to fail would still fill its target.
/// `cuMemcpyDtoH` waits for its stream anyway, so the hook waits first, and on a fault skips the
/// copy.
pub fn attach_to_copy(function: &mut Function) {
    if plan::get().dumps.is_none() || function.name != "cuMemcpyDtoH" {
        return;
    }
    function.before(|call, ()| {
        let (process, stream, mut has_kernels) = (call.process, call.plain_stream(0), false);
        process.in_current_context(|context| (has_kernels = context.is_unproven, false).1);
        if !has_kernels || process.is_capturing() {
            return;
        }
        let status = match process.true_status(driver::synchronize_stream(stream), call.kept.faults)
        {
            0 => process.finish_work(Some(stream), call.kept.tick),
            status => status,
        };
        if driver::is_sticky(status) {
            call.answer(status);
        }
    });
}
