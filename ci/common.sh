# shellcheck shell=bash
# Installs what a check needs, if the machine lacks it.

tools_folder=${XDG_CACHE_HOME:-$HOME/.cache}/cudafault-tools

# Checks run side by side, and a package manager does one thing at a time: alone LOCK COMMAND...
alone() {
    mkdir -p "$tools_folder"
    flock --close "$tools_folder/$1.lock" "${@:2}"
}

need_packages() {
    local installed sudo=()
    installed=$(dpkg-query -W -f '${db:Status-Abbrev}\n' "$@" 2>/dev/null | grep -c '^ii' || true)
    [[ $installed == "$#" ]] && return
    [[ $EUID == 0 ]] || sudo=(sudo)
    alone apt "${sudo[@]}" apt-get update -qq
    alone apt "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Makes a folder that holds only the real `python3`, which has pip: link_python FOLDER
link_python() {
    python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip
    mkdir "$1"
    ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$1/python3"
}

# Makes `cargo NAME` work: need_cargo_command NAME
need_cargo_command() {
    export PATH=$PATH:$tools_folder/bin
    command -v "cargo-$1" >/dev/null ||
        CARGO_PROFILE_DEV_DEBUG=false cargo install -q --debug --locked --root "$tools_folder" "cargo-$1"
}

# Prints the folder of a conda-forge environment: need_conda NAME PACKAGE...
need_conda() {
    local prefix=$tools_folder/$1
    shift
    mkdir -p "$tools_folder"
    {
        flock 9
        if [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]]; then
            rm -rf "$prefix"
            alone conda micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 9>&- || return
            echo "$*" >"$prefix/.packages"
        fi
    } 9>"$prefix.lock"
    echo "$prefix"
}

# Prints the folder of compilers that link against glibc 2.28: need_old_compilers x86_64|aarch64
need_old_compilers() {
    local prefix
    case $1 in
    x86_64) prefix=$(need_conda glibc-2.28 gxx_linux-64=12 sysroot_linux-64=2.28) ;;
    aarch64) prefix=$(need_conda glibc-2.28-arm gcc_impl_linux-aarch64=14 sysroot_linux-aarch64=2.28) ;;
    *) echo "there is no build for $1, only for x86_64 and aarch64" >&2 && false ;;
    esac || return
    # They would have all that they link look for its libraries in this machine's folder.
    sed -i 's/%{!static:-rpath [^}]*}//' "$prefix"/lib/gcc/*/*/*specs
    echo "$prefix"
}

# Prints a Python that has pip, venv and wheel.
need_packaging_python() {
    local prefix
    prefix=$(need_conda packaging python=3.12 pip wheel) && echo "$prefix/bin/python"
}

future_toolkit=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/future-toolkit

# Runs a command with an nvcc on PATH that is newer than any build script knows.
beside_future_nvcc() {
    env -u CUDARC_CUDA_VERSION PATH="$future_toolkit:$PATH" "$@"
}

# Builds the mock driver in a folder that is named for its version: mock_driver FOLDER
mock_driver() {
    local file=libcuda.so.${1##*/}
    mkdir -p "$1"
    g++ -shared -fPIC -Wl,-soname,libcuda.so.1 harness/tests/support/mock_driver.cpp -ldl -o "$1/$file"
    ln -s "$file" "$1/libcuda.so.1"
}
