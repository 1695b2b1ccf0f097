"""Runs pytest as it was started. This is a script, which cudafault runs again if it dies in a test."""

import json
import os
import sys

if __name__ == "__main__":
    # `pytest` and `python -m pytest` differ in what they put first on the path.
    sys.argv[0], *sys.path[:] = json.loads(os.environ["CUDAFAULT_PYTEST_START"])
    os.environ["CUDAFAULT_PYTEST_SESSION"] = str(os.getpid())
    job = os.environ.get("CUDAFAULT_JOB")
    if job and os.path.exists(resumed := os.path.join(job, "resumed")):
        with open(resumed) as file:
            sys.argv[1:1] = file.read().split()
        print("\ncudafault: the remaining tests go on in a fresh process", flush=True)
    if sys.argv[0].endswith("/pytest/__main__.py"):
        import runpy

        # This is what `-m` calls. It also gives the tests their usual depth of stack, on which
        # CPython's speed depends: it maps memory for each call that crosses a 16 KiB boundary.
        runpy._run_module_as_main("pytest")  # type: ignore[attr-defined]
    else:
        import pytest

        sys.exit(pytest.main())
