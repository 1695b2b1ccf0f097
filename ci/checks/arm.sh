#!/usr/bin/env bash
# Builds the Arm wheel, and has this machine's tests of watching drive its command under qemu. The mock
# driver, the watched programs and Python are Arm's too. Arguments choose other tests.
#
# The kernel must be able to give a user namespace its own binfmt_misc, as it can from Linux 6.7.
set -euo pipefail
source ci/common.sh
need_packages g++-aarch64-linux-gnu qemu-user
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=$(CONDA_OVERRIDE_GLIBC=2.28 need_conda python-arm --platform linux-aarch64 --no-pyc python=3.12)

# It is built from the packaged crate, which so proves to lack nothing.
cargo package -q --locked --no-verify --allow-dirty --target-dir "$work"
# A package's files have one fixed date, by which cargo would take an earlier build for fresh.
tar -C "$work" -mxf "$work"/package/cudafault-*.crate
crate=$(echo "$work"/cudafault-*)
for embedded in cases kernels snapshots; do
    diff -r "$embedded" "$crate/$embedded"
done
cp pyproject.toml "$crate"
# No test here panics, and the code that would unwind takes a fifth of the build.
CARGO_PROFILE_DEV_PANIC=abort beside_future_nvcc \
    bash ci/wheel.sh "$work/dist" aarch64 "$crate" --profile dev --strip --target-dir "$PWD/target/arm"
"$(need_packaging_python)" -m pip install -q --root-user-action ignore --no-index --find-links "$work/dist" \
    --only-binary :all: --platform manylinux_2_28_aarch64 --target "$work/installed" cudafault

tests=$(cargo test --locked --test watch --test try --no-run 2>&1 | sed -n 's/^ *Executable .*(\(.*\))$/\1/p')
[[ -n $tests ]]

# This machine's nvcc drives the cross compiler. Programs link with Arm's real runtime, and the mock.
toolkit=$(target/debug/cudafault toolkit install)
mkdir -p "$work"/{bin,kit/bin,kit/lib/stubs}
ln -s "$(command -v aarch64-linux-gnu-g++)" "$work/bin/g++"
ln -s "$python/bin/python3" "$work/bin"
ln -s "$toolkit"/targets/*/include "$work/kit"
printf '#!/bin/sh\nexec "%s" --target-directory x86_64-linux "$@"\n' "$toolkit/bin/nvcc" >"$work/kit/bin/nvcc"
chmod +x "$work/kit/bin/nvcc"
"$(need_packaging_python)" -m pip install -q --root-user-action ignore --no-deps --only-binary :all: \
    --platform manylinux2014_aarch64 --target "$work/runtime" 'nvidia-cuda-runtime==13.0.*'
ln -s "$work"/runtime/nvidia/cu13/lib/* "$work/kit/lib"
"$work/bin/g++" -shared -fPIC -Wl,-soname,libcuda.so.1 harness/tests/support/mock_driver.cpp \
    -o "$work/kit/lib/stubs/libcuda.so"

# Each takes seconds here, so these are the tests that reach Arm's own code: the stubs, the wrappers,
# stacks and import tables. qemu could not run those of unseen processes, signals and undone files,
# since it changes a process's maps and signals, and has no seccomp.
chosen=(manners:: a_crash_has_its_line a_shared_runtimes_own_errors python_crashes
    calls_by_the_drivers_path each_launch_since without_driver::a_check_macro)
(($# == 0)) || chosen=("$@")

# The start of an Arm executable, and which of its bits count.
rule=':arm:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
rule+=':\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
rule+=":$(command -v qemu-aarch64):P"
export rule tests PATH=$work/bin:$PATH CUDA_HOME=$work/kit CUDAFAULT_CACHE=$work/cache CUDAFAULT_OFFLINE=1 \
    CUDAFAULT_TEST_CLI=$work/installed/bin/cudafault QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
# shellcheck disable=SC2016
unshare --map-root-user --mount sh -ec 'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    printf %s "$rule" >/proc/sys/fs/binfmt_misc/register
    for binary in $tests; do "$binary" "$@"; done' - "${chosen[@]}"
