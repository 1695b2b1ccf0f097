//! Records which stack launched which kernel, or put it into a graph.

use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::{self, Given};
use super::guard;
use crate::call::{self, Argument, Call, Function, Pointer};
use crate::record::{ARGUMENT_WORDS, Count, Event, Total};
use crate::sites::{Details, Site};
use crate::system::locked;
use crate::{driver, plan};

const MOST_NAMES: usize = 65_536;
/// Where a `CUgraphNodeParams` holds the parameters of its kind of node.
pub const NODE_PARAMETERS: usize = 16;

/// The last argument of `cuGraphAddNode`, which later versions have moved on by one.
pub fn node_of(call: &Call) -> Pointer<i32> {
    const MOST_DEPENDENCIES: usize = 1 << 16;
    call.argument(if call.argument::<usize>(4) < MOST_DEPENDENCIES { 5 } else { 4 })
}

pub fn attach(function: &mut Function) {
    match function.name {
        "cuModuleGetFunction" | "cuLibraryGetKernel" => {
            function.on_success(|call, (kernel, _, name): (Pointer<usize>, usize, Pointer<u8>)| {
                name_kernel(call, kernel, name.text().map(Into::into));
            });
        }
        "cuKernelGetFunction" => {
            function.on_success(|call, (alias, kernel): (Pointer<usize>, usize)| {
                let name = locked(&call.process.kernels).get(&kernel).cloned();
                name_kernel(call, alias, name);
            })
        }
        // An unloaded kernel's handle may come back as another's.
        "cuDevicePrimaryCtxRelease" | "cuCtxDetach" => {
            function.on_success(|call, ()| locked(&call.process.layouts).clear())
        }
        "cuModuleUnload" | "cuLibraryUnload" | "cuCtxDestroy" | "cuDevicePrimaryCtxReset" => {
            function.on_success(|call, ()| {
                locked(&call.process.kernels).clear();
                locked(&call.process.layouts).clear();
                call.process.sites.forget_stacks();
            });
        }
        // Before the call, since a launch that blocks returns its own kernel's fault.
        "cuLaunchKernel" => function.before(|call, (kernel,)| {
            launch(call, kernel, Given { each: call.argument(9), extra: call.argument(10) });
        }),
        "cuLaunchCooperativeKernel" => function.before(|call, (kernel,)| {
            launch(call, kernel, Given { each: call.argument(9), extra: Pointer::from_word(0) });
        }),
        "cuLaunchKernelEx" => {
            function.before(|call, (_, kernel, each, extra): (usize, _, _, _)| {
                launch(call, kernel, Given { each, extra })
            });
        }
        "cuGraphLaunch" => {
            function
                .before(|call, ()| visit(call, call.site(Event::LaunchedGraph), call.kept.tick));
        }
        "cuGraphAddKernelNode" => {
            function.on_success(|call, ()| add_node(call, call.argument(4), 0))
        }
        "cuGraphKernelNodeSetParams" => {
            function.on_success(|call, ()| add_node(call, call.argument(1), 0))
        }
        "cuGraphExecKernelNodeSetParams" => {
            function.on_success(|call, ()| add_node(call, call.argument(2), 0))
        }
        "cuGraphAddNode" => function.on_success(|call, ()| {
            if node_of(call).read() == Some(driver::KERNEL_NODE) {
                add_node(call, node_of(call), NODE_PARAMETERS);
            }
        }),
        _ => {}
    }
}

fn visit(call: &Call, site: Option<Site>, tick: u64) {
    let synced = call.process.record.total(Total::Synced).load(Relaxed);
    if let Some(site) = site.filter(|site| site.count(Count::Latest).load(Relaxed) <= synced) {
        site.count(Count::Finished).store(site.count(Count::Calls).load(Relaxed), Relaxed);
    }
    call::visit(site, tick);
}

fn name_kernel(call: &Call, kernel: Pointer<usize>, name: Option<CString>) {
    let Some((kernel, name)) = kernel.read().zip(name) else { return };
    let mut kernels = locked(&call.process.kernels);
    if kernels.len() >= MOST_NAMES {
        kernels.clear();
    }
    if kernels.insert(kernel, name.clone()).is_some_and(|earlier| earlier != name) {
        call.process.sites.forget_stacks();
    }
}

fn launch(call: &mut Call, kernel: usize, given: Given) {
    let event = if call.process.is_capturing() { Event::Captured } else { Event::Launched };
    note(call, (event, kernel), given, call.kept.tick);
}

/// A kernel node's parameters start with a function. Without one, they have a kernel further on.
fn add_node(call: &mut Call, parameters: Pointer<i32>, start: usize) {
    let [function, each, extra] = [0, 40, 48].map(|at| parameters.field(start + at).unwrap_or(0));
    let kernel = if function == 0 { parameters.field(start + 56).unwrap_or(0) } else { function };
    let given = Given { each: Pointer::from_word(each), extra: Pointer::from_word(extra) };
    note(call, (Event::Captured, kernel), given, call.process.tick());
}

fn note(call: &mut Call, (event, kernel): (Event, usize), given: Given, tick: u64) {
    let details = || {
        let known = locked(&call.process.kernels).get(&kernel).cloned();
        let kernel = known.or_else(|| driver::name_of(kernel)).unwrap_or_default();
        Details { kernel, ..Details::default() }
    };
    call.kept.site = call.site_with((event, kernel), details);
    visit(call, call.kept.site, tick);
    if let Some(site) = call.kept.site.filter(|_| plan::get().guards) {
        let mut words = [0; ARGUMENT_WORDS];
        let words = arguments::read(call, kernel, given, &mut words);
        locked(&call.process.launches).add(
            &call.process.record,
            (site, tick),
            words,
            event == Event::Captured,
        );
        guard::note_launch(call, words, event == Event::Launched);
    }
}
