#!/usr/bin/env bash
# On a machine with pip and no conda client, a first run installs NVIDIA's wheels and passes.
set -euo pipefail
source ci/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ -n ${CUDA_HOME:-} || -e /usr/local/cuda ]] || command -v nvcc >/dev/null; then
    echo "skipped: this machine has a toolkit"
    exit
fi
link_python "$work/bin"
PATH=$work/bin:/usr/bin:/bin CUDAFAULT_CACHE=$work/cache \
    target/debug/cudafault run setup --gpu none --strict 2>&1 | tee "$work/report"
grep -q 'with pip' "$work/report"
grep -q '^ok: 3 passed' "$work/report"
