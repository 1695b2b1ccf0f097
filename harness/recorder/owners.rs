//! Tells by a module's path whose code it is. The recorder and the harness both compile this file.

use std::path::Path;

pub fn is_driver_or_runtime(module: &Path) -> bool {
    let name = module.file_name().unwrap_or_default().to_string_lossy();
    ["libcuda.so", "libcudart", "libOpenCL.so"].iter().any(|start| name.starts_with(start))
}

pub fn is_packaged(file: &Path) -> bool {
    file.iter().any(|part| part == "site-packages" || part == "dist-packages")
}

/// Whether it hands each status and handle straight to the user's code.
pub fn is_binding(module: &Path) -> bool {
    let path = module.to_string_lossy();
    ["/libffi", "/_ctypes", "/_cffi_backend", "/cuda/bindings/"]
        .iter()
        .any(|part| path.contains(part))
}
