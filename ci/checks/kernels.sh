#!/usr/bin/env bash
# Compiles and links every program in kernels/, for Hopper and for the oldest and the newest card that
# CUDA 13 knows, and holds the resulting bundle to its size.
set -euo pipefail
source ci/common.sh
# The toolkit has OpenCL's headers, but not its loader.
need_packages ocl-icd-libopencl1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cudafault=target/debug/cudafault

unbuilt() {
    for file in cases/*/*.toml; do
        id=${file#cases/}
        id=${id%.toml}
        # These are scripts, which nothing builds.
        [[ $id != framework/* ]] || continue
        # A faulty program may be meant not to compile, but its twin is not.
        twin=fault
        [[ ! -e kernels/$id.fixed.cu ]] || twin=fixed
        compgen -G "$work/*/cuda-*/sm_90/$id.$twin/program" >/dev/null || echo "$id"
    done
}

# A case is plain if it is built in one way, for every card.
plain=() particular=()
for file in cases/*/*.toml; do
    id=${file#cases/}
    if [[ $id == framework/* ]]; then
        continue
    elif grep -E '^ *([a-z]+\.)*(arch|flags|compute_capability) *=|^ *(requires|fixed) *=' "$file" |
        grep -qvE '^compute_capability = ">=(6\.[0-9]|7\.[0-5])"$'; then
        particular+=("${id%.toml}")
    else
        plain+=("${id%.toml}")
    fi
done
$cudafault bundle "$work/plain" --toolkit 13.0 "${plain[@]}"
# From here on, programs get all of the standard headers, as they do for users.
unset NVCC_APPEND_FLAGS
$cudafault bundle "$work/particular" --toolkit 13.0 --arch sm_75,sm_90,sm_120 survey "${particular[@]}"
mapfile -t others < <(unbuilt)
((${#others[@]} == 0)) || $cudafault bundle "$work/rest" --toolkit 12.4 --toolkit 13.2 "${others[@]}"
if [[ -n $(unbuilt) ]]; then
    echo "no toolkit built: $(unbuilt)" >&2
    exit 1
fi

# Only device code differs between cards, and nvcc spends most of its time on headers. So for the other
# two cards, the plain programs that have such code are compiled as one file.
sources=()
for program in "$work"/plain/cuda-13.0/sm_90/*/*/program; do
    id=${program#"$work"/plain/cuda-13.0/sm_90/}
    id=${id%/program}
    file=kernels/${id%.fault}.cu
    if grep -qsE '__(global|device|constant|managed)__' "$file"; then sources+=("$file"); fi
done
{
    grep -hE '^#include <[^>]*>$' "${sources[@]}" | sort -u
    for index in "${!sources[@]}"; do
        printf 'namespace program_%s {\n#include "%s"\n}\n' "$index" "$PWD/${sources[index]}"
    done
} >"$work/all.cu"
printf '%s\n' sm_75 sm_120 | xargs -P2 -I{} \
    "$($cudafault toolkit install 13.0)/bin/nvcc" -w -cubin -arch={} "$work/all.cu" -o "$work/{}.cubin"
echo "compiled the device code of ${#sources[@]} programs for sm_75 and sm_120"

# A release has no symbols.
strip "$work/plain/cudafault"
bytes=$(tar -C "$work" -czf - plain particular/{cases,kernels,snapshots,cuda-13.0/sm_90} | wc -c)
echo "the bundle packs to $((bytes >> 10)) KiB"
((bytes <= 20 << 20))

# The cudarc examples ship their PTX, which must be that of their source.
"$($cudafault toolkit install 12.4)/bin/nvcc" -ptx -arch=compute_70 examples/cudarc/kernels.cu -o "$work/kernels.ptx"
diff <(grep -v '^//' examples/cudarc/kernels.ptx) <(grep -v '^//' "$work/kernels.ptx")

# So must the fixed kernel of the extracted case.
example=examples/extracted
$cudafault bundle "$work/extracted" --suite $example --toolkit 13.0
"$($cudafault toolkit install 13.0)/bin/nvcc" -cubin -arch=sm_90 -DFIXED $example/ragged_rows.cu -o "$work/fixed.cubin"
cmp $example/kernels/extracted/ragged-rows/fixed.cubin "$work/fixed.cubin"
