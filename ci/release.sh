#!/usr/bin/env bash
# Builds a bundle that runs under glibc 2.28 (Rocky 8) and later. It needs Rust and micromamba.
#
#   ci/release.sh OUT [options of `cudafault bundle`]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=ci/common.sh
source "$root/ci/common.sh"

compilers=$(need_conda glibc-2.28 gxx_linux-64=12 sysroot_linux-64=2.28)/bin/x86_64-conda-linux-gnu
(
    cd "$root"
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=$compilers-gcc
    cargo build --release --locked --target x86_64-unknown-linux-gnu --target-dir target/portable
)
# The programs carry their C++ library, since an old system's is older than the compiler's.
# Its debug information would make up most of the bundle.
library=$("$compilers-g++" -print-file-name=libstdc++.a)
"$compilers-strip" --strip-debug -o "$library.$$" "$library"
mv "$library.$$" "$library"
NVCC_CCBIN=$compilers-g++ NVCC_APPEND_FLAGS='-Xcompiler=-static-libstdc++ -Xlinker=--gc-sections' \
    "$root/target/portable/x86_64-unknown-linux-gnu/release/cudafault" bundle "$@"
