//! The real library, and the calls that the recorder makes to the driver on its own account.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{plan, system};

pub const INVALID_VALUE: i32 = 1;
pub const OUT_OF_MEMORY: i32 = 2;
pub const DEINITIALISED: i32 = 4;
pub const INVALID_CONTEXT: i32 = 201;
/// Also what a call here returns if the driver lacks the function.
pub const NOT_FOUND: i32 = 500;
pub const NOT_READY: i32 = 600;

pub fn is_sticky(status: i32) -> bool {
    matches!(status, 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
}

/// The address of each of the plan's exports in the real library, which the first call loads.
pub fn targets() -> &'static [usize] {
    static TARGETS: OnceLock<Vec<usize>> = OnceLock::new();
    TARGETS.get_or_init(|| {
        let library = system::open(&plan::get().library, system::RTLD_LAZY);
        let find = |name: &&CStr| if library == 0 { 0 } else { system::symbol(library, name) };
        plan::get().exports.iter().map(find).collect()
    })
}

pub fn target_of(symbol: &CStr) -> Option<usize> {
    plan::get().exports.iter().position(|export| *export == symbol).map(|index| targets()[index])
}

/// Under link-time wrappers the driver is never loaded on the program's behalf.
fn loaded() -> usize {
    static LIBRARY: AtomicUsize = AtomicUsize::new(0);
    if LIBRARY.load(Relaxed) == 0 {
        let flags = system::RTLD_LAZY | system::RTLD_NOLOAD;
        LIBRARY.store(system::open(c"libcuda.so.1", flags), Relaxed);
    }
    LIBRARY.load(Relaxed)
}

pub fn is_loaded() -> bool {
    plan::get().is_driver || plan::get().is_linked && loaded() != 0
}

#[cold]
fn find(symbol: &CStr) -> usize {
    match plan::get().is_driver {
        true => target_of(symbol).unwrap_or(0),
        false if is_loaded() => system::symbol(loaded(), symbol),
        false => 0,
    }
}

/// Declares calls of the driver. Pass them only live handles that the driver has handed out.
macro_rules! functions {
    ($($name:ident = $symbol:literal ($($parameter:ident: $type:ty),*);)*) => {$(
        pub fn $name($($parameter: $type),*) -> i32 {
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            if ADDRESS.load(Relaxed) == 0 {
                ADDRESS.store(find($symbol), Relaxed);
            }
            // SAFETY: this is the function's type in `cuda.h`, and null is `None`.
            let function = unsafe {
                std::mem::transmute::<usize, Option<extern "C" fn($($type),*) -> i32>>(ADDRESS.load(Relaxed))
            };
            function.map_or(NOT_FOUND, |function| function($($parameter),*))
        }
    )*};
}

functions! {
    get_current = c"cuCtxGetCurrent"(context: &mut usize);
    get_device = c"cuCtxGetDevice"(device: &mut i32);
    push = c"cuCtxPushCurrent_v2"(context: usize);
    pop = c"cuCtxPopCurrent_v2"(context: &mut usize);
    synchronize = c"cuCtxSynchronize"();
    primary_state = c"cuDevicePrimaryCtxGetState"(device: i32, flags: &mut u32, is_active: &mut i32);
    retain_primary = c"cuDevicePrimaryCtxRetain"(context: &mut usize, device: i32);
    create_event = c"cuEventCreate"(event: &mut usize, flags: u32);
    record_event = c"cuEventRecord"(event: usize, stream: usize);
    record_context = c"cuCtxRecordEvent"(context: usize, event: usize);
    query_event = c"cuEventQuery"(event: usize);
    destroy_event = c"cuEventDestroy_v2"(event: usize);
    query_stream = c"cuStreamQuery"(stream: usize);
    allocate = c"cuMemAlloc_v2"(address: &mut u64, bytes: u64);
    function_name = c"cuFuncGetName"(name: &mut *const c_char, function: usize);
    kernel_name = c"cuKernelGetName"(name: &mut *const c_char, kernel: usize);
    free = c"cuMemFree_v2"(address: u64);
    memory_info = c"cuMemGetInfo_v2"(free: &mut u64, total: &mut u64);
    device_attribute = c"cuDeviceGetAttribute"(value: &mut i32, attribute: i32, device: i32);
    can_access_peer = c"cuDeviceCanAccessPeer"(can: &mut i32, device: i32, peer: i32);
    create_stream = c"cuStreamCreate"(stream: &mut usize, flags: u32);
    synchronize_stream = c"cuStreamSynchronize"(stream: usize);
    exchange_capture_mode = c"cuThreadExchangeStreamCaptureMode"(mode: &mut i32);
    reserve_addresses = c"cuMemAddressReserve"(address: &mut u64, bytes: u64, alignment: u64, wanted: u64, flags: u64);
    create_memory = c"cuMemCreate"(memory: &mut u64, bytes: u64, properties: *const c_void, flags: u64);
    release_memory = c"cuMemRelease"(memory: u64);
    export_memory = c"cuMemExportToShareableHandle"(descriptor: &mut i32, memory: u64, kind: u32, flags: u64);
    import_memory = c"cuMemImportFromShareableHandle"(memory: &mut u64, descriptor: usize, kind: u32);
    map = c"cuMemMap"(address: u64, bytes: u64, offset: u64, memory: u64, flags: u64);
    unmap = c"cuMemUnmap"(address: u64, bytes: u64);
    set_access = c"cuMemSetAccess"(address: u64, bytes: u64, access: *const [u32; 3], count: usize);
    fill = c"cuMemsetD8Async"(address: u64, byte: u8, bytes: u64, stream: usize);
    copy_to_host = c"cuMemcpyDtoHAsync_v2"(to: *mut u8, from: u64, bytes: usize, stream: usize);
    copy_to_device = c"cuMemcpyHtoDAsync_v2"(to: u64, from: *const u8, bytes: usize, stream: usize);
    function_parameter = c"cuFuncGetParamInfo"(function: usize, index: usize, offset: &mut usize, size: &mut usize);
    kernel_parameter = c"cuKernelGetParamInfo"(kernel: usize, index: usize, offset: &mut usize, size: &mut usize);
    read = c"cuMemcpyDtoH_v2"(to: *mut u8, from: u64, bytes: usize);
    pointer_attribute = c"cuPointerGetAttribute"(value: &mut u64, attribute: i32, address: u64);
    address_range = c"cuMemGetAddressRange_v2"(start: &mut u64, bytes: &mut u64, address: u64);
    limit = c"cuCtxGetLimit"(bytes: &mut u64, limit: i32);
    global = c"cuModuleGetGlobal_v2"(address: &mut u64, bytes: &mut u64, module: usize, name: *const c_char);
    function_module = c"cuFuncGetModule"(module: &mut usize, function: usize);
    function_attribute = c"cuFuncGetAttribute"(value: &mut i32, attribute: i32, function: usize);
    kernel_function = c"cuKernelGetFunction"(function: &mut usize, kernel: usize);
    capture_status = c"cuStreamIsCapturing"(stream: usize, status: &mut i32);
    graph_nodes = c"cuGraphGetNodes"(graph: usize, nodes: *mut usize, count: &mut usize);
    graph_edges = c"cuGraphGetEdges_v2"(graph: usize, from: *mut usize, to: *mut usize, kinds: *mut u64, count: &mut usize);
    node_type = c"cuGraphNodeGetType"(node: usize, kind: &mut i32);
    kernel_node = c"cuGraphKernelNodeGetParams_v2"(node: usize, parameters: &mut [usize; 9]);
    node_attribute = c"cuGraphKernelNodeGetAttribute"(node: usize, attribute: u32, value: &mut [u64; 8]);
    clone_graph = c"cuGraphClone"(clone: &mut usize, graph: usize);
    node_in_clone = c"cuGraphNodeFindInClone"(own: &mut usize, node: usize, clone: usize);
    destroy_node = c"cuGraphDestroyNode"(node: usize);
    destroy_graph = c"cuGraphDestroy"(graph: usize);
    instantiate = c"cuGraphInstantiateWithFlags"(instance: &mut usize, graph: usize, flags: u64);
    launch_graph = c"cuGraphLaunch"(instance: usize, stream: usize);
    destroy_instance = c"cuGraphExecDestroy"(instance: usize);
    set_dump_attribute = c"cuCoredumpSetAttributeGlobal"(attribute: i32, value: &mut c_void, size: &mut usize);
}

pub const NO_TIMING: u32 = 2;
pub const NON_BLOCKING: u32 = 1;
pub const KERNEL_NODE: i32 = 0;
const DEVICE: u32 = 1;
const HOST_NODE: u32 = 3;

/// `CUmemAllocationProp`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Properties {
    is_pinned: u32,
    pub shared_as: u32,
    location: [u32; 2],
    windows: usize,
    compression: u8,
    pub allows_rdma: u8,
    reserved: [u8; 6],
}

impl Properties {
    pub fn on_device(device: i32) -> Self {
        Self { is_pinned: 1, location: [DEVICE, device as u32], ..Self::default() }
    }

    pub fn on_host() -> Self {
        Self { is_pinned: 1, location: [HOST_NODE, 0], ..Self::default() }
    }

    /// Returns the handle of new memory.
    pub fn create(&self, bytes: u64) -> Option<u64> {
        let mut memory = 0;
        (create_memory(&mut memory, bytes, std::ptr::from_ref(self).cast(), 0) == 0)
            .then_some(memory)
    }
}

/// A `CUmemAccessDesc`.
pub fn access_for(device: i32) -> [u32; 3] {
    const READ_WRITE: u32 = 3;
    [DEVICE, device as u32, READ_WRITE]
}

pub fn current_context() -> usize {
    let mut context = 0;
    get_current(&mut context);
    context
}

/// Of the current context.
pub fn current_device() -> i32 {
    let mut device = 0;
    get_device(&mut device);
    device
}

/// Nothing if the driver does not say.
pub fn is_primary_active(device: i32) -> Option<bool> {
    let mut is_active = 0;
    (primary_state(device, &mut 0, &mut is_active) == 0).then_some(is_active != 0)
}

/// Does `work` with a live context current.
pub fn within(context: usize, work: impl FnOnce() -> i32) -> i32 {
    if context == current_context() {
        return work();
    }
    match push(context) {
        0 => (work(), pop(&mut 0)).0,
        refusal => refusal,
    }
}

/// For a handle that the program is about to launch, and whose making was not seen.
pub fn name_of(kernel: usize) -> Option<CString> {
    let mut name = std::ptr::null();
    let is_known = kernel != 0
        && (function_name(&mut name, kernel) == 0 || kernel_name(&mut name, kernel) == 0);
    // SAFETY: the driver's string lasts as long as the module.
    (is_known && !name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.into())
}
