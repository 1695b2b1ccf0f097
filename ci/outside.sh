# shellcheck shell=bash
# For the checks that build the last commit as a user gets it, outside the checkout.
source ci/common.sh

# They all build here, so that a dependency is compiled once.
outside_target=$PWD/target/outside
# It starts from those that the checkout has compiled. It is a copy, because a build would replace
# the binary that other checks are running.
if [[ -d target/debug/deps && ! -d $outside_target ]]; then
    mkdir -p "$outside_target/debug"
    (cd target/debug && flock 9 && cp -a --parents .fingerprint build deps/*.{d,rlib,rmeta,so} "$outside_target/debug") \
        9>>target/debug/.cargo-lock
fi

# Prints the x86-64 wheel that pip builds from this repository's URL.
committed_wheel() {
    local folder
    folder=$outside_target/wheels/$(git rev-parse HEAD)
    # The linker decides which glibc a binary needs. Optimising does not, and takes most of the time.
    compgen -G "$folder/*.whl" ||
        { beside_future_nvcc bash ci/wheel.sh "$folder" x86_64 "git+file://$PWD" \
            --profile dev --strip --target-dir "$outside_target" >&2 && compgen -G "$folder/*.whl"; }
}
