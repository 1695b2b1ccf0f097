//! Which function each numbered stub stands for.

use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::call::{Function, Pointer};
use crate::{driver, hooks, plan, system};

/// The harness gives the first stubs the real library's names.
pub const EXPORTED: usize = 1000;
pub const STUBS: usize = EXPORTED + 8192;
pub const STUB_SIZE: usize = 16;

/// What a stub leads to.
#[derive(PartialEq)]
pub enum Target {
    Known(usize),
    Linked(usize),
    /// The loader has not bound it yet. This is the library that the caller asks for.
    Unbound(CString),
}

pub struct Slot {
    /// It has no hooks if it returns no status.
    pub function: Function,
    wanted: Target,
    address: AtomicUsize,
}

static SLOTS: [OnceLock<Box<Slot>>; STUBS] = [const { OnceLock::new() }; _];
static NEXT: AtomicUsize = AtomicUsize::new(EXPORTED);

unsafe extern "C" {
    safe static cudafault_stubs: [u8; STUBS * STUB_SIZE];
}

pub fn get(number: usize) -> Option<&'static Slot> {
    SLOTS.get(number)?.get().map(Box::as_ref)
}

pub fn stub(number: usize) -> usize {
    cudafault_stubs.as_ptr() as usize + number * STUB_SIZE
}

impl Slot {
    pub fn is_watched(&self) -> bool {
        !self.function.hooks_after.is_empty()
    }

    /// Zero if there is no such function.
    pub fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.look_up(),
            address => address,
        }
    }

    #[cold]
    fn look_up(&self) -> usize {
        if let Target::Unbound(library) = &self.wanted {
            // As the loader would have bound it.
            let symbol = CString::new(self.function.symbol).unwrap_or_default();
            let needed = || system::open(library, system::RTLD_LAZY | system::RTLD_NOLOAD);
            let global = Some(system::symbol(0, &symbol)).filter(|address| *address != 0);
            self.address
                .store(global.unwrap_or_else(|| system::symbol(needed(), &symbol)), Relaxed);
        }
        self.address.load(Relaxed)
    }
}

/// By its name alone, since a watched machine has no headers.
pub fn returns_status(symbol: &str) -> bool {
    let has_text = ["ErrorString", "ErrorName", "StatusString", "StatusName"];
    let others = [
        "cudaCreateChannelDesc",
        "cublasGetCudartVersion",
        "cublasLtGetCudartVersion",
        "cublasLtGetVersion",
        "cublasXerbla",
        "clSVMAlloc",
        "clSVMFree",
    ];
    // The first API of cuBLAS returns results, under names such as `cublasSdot`.
    let routine =
        symbol.strip_prefix("cublas").and_then(|rest| rest.strip_prefix(['S', 'D', 'C', 'Z', 'I']));
    let is_legacy = routine
        .is_some_and(|rest| rest.bytes().all(|byte| !byte.is_ascii_uppercase() && byte != b'_'));
    !(has_text.iter().any(|ending| symbol.ends_with(ending))
        || others.contains(&symbol)
        || is_legacy
        || symbol.starts_with("cudbg")
        || symbol.starts_with("clGetExtensionFunctionAddress")
        || symbol.starts_with("clGetICDLoaderInfo"))
}

fn bind(number: usize, symbol: &str, wanted: Target) {
    let mut function = Function::new(symbol, matches!(wanted, Target::Linked(_)));
    if function.is_linked || function.is_drivers() || returns_status(symbol) {
        hooks::attach(&mut function);
    }
    if function.name == "cuGetProcAddress" && plan::get().is_driver {
        function
            .on_success(|_, (symbol, found): (Pointer<u8>, Pointer<usize>)| divert(symbol, found));
    }
    let address = match wanted {
        Target::Known(address) | Target::Linked(address) => address,
        Target::Unbound(_) => 0,
    };
    let _ = SLOTS[number].set(Slot { function, wanted, address: address.into() }.into());
}

pub fn bind_exports() {
    for (number, (symbol, address)) in plan::get().exports.iter().zip(driver::targets()).enumerate()
    {
        bind(number, &symbol.to_string_lossy(), Target::Known(*address));
    }
}

/// The address of a stub that leads to `wanted`, unless they have run out.
pub fn stand_in(symbol: &str, wanted: Target) -> Option<usize> {
    let leads_there = |number: &usize| {
        get(*number).is_some_and(|slot| slot.wanted == wanted && slot.function.symbol == symbol)
    };
    let number = (0..NEXT.load(Relaxed).min(STUBS)).find(leads_there).or_else(|| {
        let number = Some(NEXT.fetch_add(1, Relaxed)).filter(|number| *number < STUBS)?;
        bind(number, symbol, wanted);
        Some(number)
    })?;
    Some(stub(number))
}

/// Hands the program a stub for a function that it has looked up.
fn divert(symbol: Pointer<u8>, found: Pointer<usize>) {
    let Some((symbol, address)) = symbol.text().zip(found.read()) else { return };
    // A runtime asks these at every turn, and their failures are never the program's.
    if address == 0 || [c"cuCtxGetCurrent", c"cuCtxGetDevice"].contains(&symbol) {
        return;
    }
    // A library that looks its functions up by name finds our stubs.
    if (stub(0)..stub(STUBS)).contains(&address) {
        return;
    }
    // The exported name tells which version of the function it is.
    let export = driver::targets().iter().position(|target| *target == address);
    let symbol = export.map_or(symbol, |number| plan::get().exports[number]);
    found.write(stand_in(&symbol.to_string_lossy(), Target::Known(address)).unwrap_or(address));
}

#[cfg(test)]
mod tests {
    use super::returns_status;

    #[test]
    fn a_function_that_returns_a_value_is_not_taken_for_one_that_fails() {
        for symbol in
            ["cudaGetErrorString", "cublasSdot", "cublasIsamax", "cublasDnrm2", "clSVMAlloc"]
        {
            assert!(!returns_status(symbol), "{symbol}");
        }
        for symbol in [
            "cublasSdot_v2",
            "cublasSetStream_v2",
            "cublasSgemmBatched",
            "cufftExecC2C",
            "clFinish",
        ] {
            assert!(returns_status(symbol), "{symbol}");
        }
    }
}
