#!/bin/sh
# A RUSTC_WORKSPACE_WRAPPER that has clippy compile this checkout's code, with warnings as errors.
# `cargo clippy` would go over that code and every dependency a second time.
if [ "${CARGO_MANIFEST_DIR:-}/ci" = "${0%/*}" ]; then
    exec clippy-driver "$@" -D warnings
fi
exec "$@"
