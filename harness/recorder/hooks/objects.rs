//! Which functions make and release what.

use std::sync::atomic::Ordering::Relaxed;

use super::launches::{NODE_PARAMETERS, node_of};
use crate::call::{Call, Function, Pointer};
use crate::driver::{self, DEINITIALISED};
use crate::ledger::{Key, Live, Space};
use crate::record::{Count, Event, RISES_OF_GROWTH, Total};
use crate::system::{self, locked};
use crate::{forks, owners, plan};

/// Where the handle is. The numbers here are positions of arguments.
#[derive(Clone, Copy)]
enum Handle {
    Given(usize),
    Behind(usize),
    Returned,
}

#[derive(Clone, Copy)]
enum Role {
    /// With the arguments whose product is the object's size.
    Makes(Handle, &'static [usize], Lifetime),
    Retains,
    Releases(Handle),
}

#[derive(Clone, Copy, PartialEq)]
enum Lifetime {
    OfContext,
    OfProcess,
}

use {Handle::*, Lifetime::*, Role::*};

#[rustfmt::skip]
const ROLES: &[(Role, Space, &str)] = &[
    (Makes(Behind(0), &[1], OfContext), Space::Pointer, "cudaMalloc cudaMallocManaged cudaMallocHost \
        cudaHostAlloc cuMemAlloc cuMemAllocManaged cuMemAllocHost cuMemHostAlloc"),
    (Makes(Behind(0), &[2, 3], OfContext), Space::Pointer, "cudaMallocPitch cuMemAllocPitch"),
    (Makes(Behind(0), &[1], OfProcess), Space::Pointer, "cudaMallocAsync cudaMallocFromPoolAsync \
        cuMemAllocAsync cuMemAllocFromPoolAsync"),
    (Makes(Behind(0), &[], OfContext), Space::Pointer, "cudaMalloc3D cudaMallocArray cudaMalloc3DArray \
        cudaMallocMipmappedArray cuArrayCreate cuArray3DCreate cuMipmappedArrayCreate \
        cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority cuStreamCreate \
        cuStreamCreateWithPriority cuGreenCtxStreamCreate cudaEventCreate cudaEventCreateWithFlags \
        cuEventCreate cudaIpcOpenEventHandle cuIpcOpenEventHandle cudaIpcOpenMemHandle \
        cuIpcOpenMemHandle cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary \
        cuCtxCreate cudaGraphInstantiate cudaGraphInstantiateWithFlags \
        cudaGraphInstantiateWithParams cuGraphInstantiate cuGraphInstantiateWithFlags \
        cuGraphInstantiateWithParams"),
    (Makes(Behind(0), &[], OfProcess), Space::Host, "cudaGraphCreate cudaGraphClone cuGraphCreate \
        cuGraphClone cudaMemPoolCreate cuMemPoolCreate cuLibraryLoadData cuLibraryLoadFromFile \
        cudaLibraryLoadData cudaLibraryLoadFromFile cuGreenCtxCreate cublasCreate cublasLtCreate \
        curandCreateGenerator cusolverDnCreate cusparseCreate nvrtcCreateProgram"),
    (Makes(Behind(0), &[1], OfProcess), Space::Host, "cuMemCreate cuMemAddressReserve"),
    (Makes(Behind(1), &[], OfProcess), Space::Host, "cudaStreamEndCapture cuStreamEndCapture"),
    (Makes(Behind(0), &[], OfContext), Space::Texture, "cudaCreateTextureObject cuTexObjectCreate"),
    (Makes(Behind(0), &[], OfContext), Space::Surface, "cudaCreateSurfaceObject cuSurfObjectCreate"),
    (Makes(Behind(0), &[], OfContext), Space::Plan, "cufftCreate cufftPlan1d cufftPlan2d cufftPlan3d \
        cufftPlanMany"),
    (Makes(Given(0), &[1], OfContext), Space::Registered, "cudaHostRegister cuMemHostRegister"),
    (Makes(Returned, &[2], OfProcess), Space::Host, "clCreateBuffer"),
    (Makes(Returned, &[3], OfProcess), Space::Host, "clCreateBufferWithProperties"),
    (Makes(Returned, &[], OfProcess), Space::Host, "clCreateSubBuffer clCreateImage clCreateImage2D \
        clCreateImage3D clCreateContext clCreateContextFromType clCreateCommandQueue \
        clCreateCommandQueueWithProperties clCreateProgramWithSource clCreateProgramWithBinary \
        clCreateKernel clCloneKernel clCreateImageWithProperties clCreatePipe clCreateProgramWithIL \
        clCreateProgramWithBuiltInKernels clLinkProgram"),
    (Retains, Space::Host, "clRetainMemObject clRetainContext clRetainCommandQueue clRetainProgram \
        clRetainKernel"),
    (Releases(Given(0)), Space::Pointer, "cudaFree cudaFreeHost cudaFreeAsync cudaFreeArray \
        cudaFreeMipmappedArray cuMemFree cuMemFreeHost cuMemFreeAsync cuArrayDestroy \
        cuMipmappedArrayDestroy cudaStreamDestroy cuStreamDestroy cudaEventDestroy cuEventDestroy \
        cudaIpcCloseMemHandle cuIpcCloseMemHandle cuModuleUnload cudaGraphExecDestroy \
        cuGraphExecDestroy"),
    (Releases(Given(0)), Space::Host, "cudaGraphDestroy cuGraphDestroy cudaMemPoolDestroy \
        cuMemPoolDestroy cuLibraryUnload cudaLibraryUnload cuGreenCtxDestroy cuMemRelease \
        cuMemAddressFree cublasDestroy cublasLtDestroy curandDestroyGenerator cusolverDnDestroy \
        cusparseDestroy clReleaseMemObject clReleaseContext clReleaseCommandQueue clReleaseProgram \
        clReleaseKernel"),
    (Releases(Behind(0)), Space::Host, "nvrtcDestroyProgram"),
    (Releases(Given(0)), Space::Texture, "cudaDestroyTextureObject cuTexObjectDestroy"),
    (Releases(Given(0)), Space::Surface, "cudaDestroySurfaceObject cuSurfObjectDestroy"),
    (Releases(Given(0)), Space::Plan, "cufftDestroy"),
    (Releases(Given(0)), Space::Registered, "cudaHostUnregister cuMemHostUnregister"),
];

pub fn attach(function: &mut Function) {
    // A static runtime loads its kernels as libraries, which are no business of the program's.
    if function.name.starts_with("cuLibrary") && !function.is_linked {
        return;
    }
    match function.name {
        "cuStreamBeginCaptureToGraph" | "cudaStreamBeginCaptureToGraph" => {
            function.on_success(|call, (_, graph): (usize, usize)| {
                if !call.is_nested {
                    locked(&call.process.given_graphs).push(graph);
                }
            });
        }
        "cuGraphAddNode" | "cudaGraphAddNode" => {
            function.on_success(|call, ()| hand_over_child(call))
        }
        _ => {}
    }
    let is_listed =
        |(.., names): &&(_, _, &str)| names.split(' ').any(|name| name == function.name);
    let Some(&(role, space, _)) = ROLES.iter().find(is_listed) else { return };
    match role {
        Makes(handle, size, lifetime) => function.on_success(move |call, ()| {
            // What a library makes within a call is part of what that call makes.
            if let Some(key) = key(call, space, handle).filter(|_| !call.is_nested) {
                make(call, key, size, lifetime);
            }
        }),
        Retains => function.on_success(move |call, (handle,)| {
            locked(&call.process.ledger).retain((space, handle))
        }),
        Releases(handle) => {
            function.before(move |call, ()| {
                let begin = |key| Some((key, locked(&call.process.ledger).begin_release(key)?));
                call.kept.releasing = key(call, space, handle).and_then(begin);
            });
            function.after(|call, ()| {
                // Through the driver, a static runtime's own clean-up at exit looks like the program's.
                let is_too_late = call.status == DEINITIALISED && !call.origin.is_linked;
                if let Some((key, object)) = call.kept.releasing {
                    locked(&call.process.ledger).end_release(
                        key,
                        object,
                        call.status == 0 || is_too_late,
                    );
                }
            });
        }
    }
}

fn key(call: &Call, space: Space, handle: Handle) -> Option<Key> {
    let handle = match handle {
        Given(index) => call.argument(index),
        Behind(index) if space == Space::Plan => {
            call.argument::<Pointer<u32>>(index).read()? as usize
        }
        Behind(index) => call.argument::<Pointer<usize>>(index).read()?,
        Returned => call.result,
    };
    (handle != 0).then_some((space, handle))
}

fn make(call: &Call, key: Key, size: &[usize], lifetime: Lifetime) {
    let process = call.process;
    // A capture into a graph hands that graph back, and makes none.
    if call.function.name.ends_with("EndCapture")
        && locked(&process.given_graphs).extract_if(.., |graph| *graph == key.1).count() > 0
    {
        return;
    }
    let Some(site) = call.site(Event::Made) else { return };
    let bytes =
        size.iter().map(|index| call.argument(*index)).reduce(u64::wrapping_mul).unwrap_or(0);
    let context = if lifetime == OfContext { process.current_context() } else { 0 };
    let mark = process.owning_mark();
    // Finding the caller walks the modules, so it is left out where no test is running.
    let mark = if mark != 0 && can_be_tests_leak(call) { mark } else { 0 };
    let object = Live { site, bytes, context, references: 1, mark };
    let rises = site.count(Count::Rises).load(Relaxed);
    if !locked(&process.ledger).make(key, object, process.next_tick()) {
        process.record.count(Total::Lost);
    }
    if site.count(Count::Rises).load(Relaxed) > rises {
        note_rise(call, object, rises + 1);
    }
}

/// Loaded code and a package's pools are kept for later tests on purpose. The harness has the last
/// word on the rest, but asking it takes milliseconds.
fn can_be_tests_leak(call: &Call) -> bool {
    let is_packages_own = |caller: String| {
        owners::is_packaged(caller.as_ref())
            && !owners::is_driver_or_runtime(caller.as_ref())
            && !owners::is_binding(caller.as_ref())
    };
    !call.function.name.starts_with("cuModuleLoad")
        && !forks::module_at(call.returns_to).is_some_and(is_packages_own)
}

/// Keeps what is needed to tell how fast a site grows, and when the card will be full.
fn note_rise(call: &Call, Live { site, bytes, .. }: Live, rises: u64) {
    const QUARTER_SECOND: u64 = 250_000_000;
    let now = system::now();
    let before = site.count(Count::RoseAt).swap(now, Relaxed);
    let is_due = rises == RISES_OF_GROWTH
        || rises > RISES_OF_GROWTH && before / QUARTER_SECOND != now / QUARTER_SECOND;
    let may_ask =
        || plan::get().is_driver && !call.process.is_capturing() && driver::current_context() != 0;
    let mut free = 0;
    if is_due && bytes > 0 && may_ask() && driver::memory_info(&mut free, &mut 0) == 0 {
        site.count(Count::FreeBytes).store(free, Relaxed);
    }
}

/// A child graph can be moved into its parent, which then destroys it.
fn hand_over_child(call: &Call) {
    const CHILD_GRAPH_NODE: i32 = 4;
    const MOVED: i32 = 1;
    let node = node_of(call);
    if node.read() == Some(CHILD_GRAPH_NODE) && node.field(NODE_PARAMETERS + 8) == Some(MOVED) {
        locked(&call.process.ledger)
            .release((Space::Host, node.field(NODE_PARAMETERS).unwrap_or(0)));
    }
}
