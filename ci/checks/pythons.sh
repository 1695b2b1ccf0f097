#!/usr/bin/env bash
# The recorder reads Python's frames by each version's own offsets, so each is tried.
set -euo pipefail
source ci/common.sh
for version in 3.10 3.11 3.12 3.13 3.14; do
    python=$(need_conda "python-$version" --no-pyc "python=$version" "python_abi=*=*_cp${version/./}")
    CUDAFAULT_TEST_PYTHON=$python/bin/python cargo test -q --test watch commands::python
done
