"""Starts pytest again under `cudafault try`, since a process can be watched only from its start."""

import argparse
import gc
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from .attending import attend

FOLDER = "CUDAFAULT_PYTEST"
START = "CUDAFAULT_PYTEST_START"
SESSION = "CUDAFAULT_PYTEST_SESSION"
ONLY_TEST = "CUDAFAULT_PYTEST_ONLY"
# Each extraction takes further runs of its test, which fault again.
MOST_EXTRACTED = 5
RUNNING_NO_TEST = [
    "help",
    "version",
    "markers",
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "setupplan",
    "cacheshow",
]


def is_asked_for(options: argparse.Namespace) -> bool:
    names = ["cudafault", "cudafault_guard", "cudafault_extract", "cudafault_known"]
    return any(getattr(options, name, None) for name in names) and not any(
        getattr(options, name, None) for name in RUNNING_NO_TEST
    )


def command() -> str:
    """Finds `cudafault`. The copy installed with this plug-in comes first, even if not on PATH."""
    folders = [sysconfig.get_path("scripts"), str(Path(__file__).parent.parent / "bin")]
    found = shutil.which(
        "cudafault", path=os.pathsep.join([*folders, *os.get_exec_path()])
    )
    if found is None:
        raise pytest.UsageError(
            "--cudafault needs the `cudafault` command, which is not on PATH"
        )
    return os.path.abspath(found)


def session_command() -> list[str]:
    """The command that runs the tests, with this interpreter's options."""
    options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    return [sys.executable, *options, str(Path(__file__).with_name("session.py"))]


def take_over(config: pytest.Config, options: argparse.Namespace) -> None:
    """Returns only if this pytest is to go on by itself."""
    if is_asked_for(options) and FOLDER not in os.environ:
        code = run_watched(config, options)
        # No test ran here, so the search for garbage at exit would only take time.
        gc.freeze()
        raise SystemExit(code)


def run_watched(config: pytest.Config, options: argparse.Namespace) -> int:
    if pytest.version_tuple < (8, 1):
        raise pytest.UsageError(
            f"--cudafault needs pytest 8.1 or later, and this is {pytest.__version__}"
        )
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.suspend_global_capture(in_=True)
    watch = [command(), "try", *shlex.split(options.cudafault_args)]
    watch += [f"--guard={options.cudafault_guard}"] if options.cudafault_guard else []
    known = [f"--known={options.cudafault_known}"] if options.cudafault_known else []
    job = [*session_command(), *map(str, config.invocation_params.args)]
    with tempfile.TemporaryDirectory(prefix="pytest-cudafault-") as folder:
        start = json.dumps([sys.argv[0], *sys.path])
        variables = {**os.environ, FOLDER: folder, START: start}
        code, was_stopped = attend(
            [*watch, *known, "--under-pytest", "--", *job], variables
        )
        if options.cudafault_extract and not was_stopped:
            extract(options.cudafault_extract, watch, job, variables)
    return code if code >= 0 else 128 - code


def extract(
    folder: str, watch: list[str], job: list[str], variables: dict[str, str]
) -> None:
    # Imported late, since every run waits for this module.
    from .journal import Journal

    tests = Journal(variables[FOLDER]).faulted()
    for test in tests[:MOST_EXTRACTED]:
        into = Path(folder, re.sub(r"[^\w.]+", "-", test)[-200:].strip("-."))
        print(f"\ncudafault runs {test} again, to extract its launch:", flush=True)
        words = [*watch, f"--extract={into}", "--", *job]
        _, was_stopped = attend(words, {**variables, FOLDER: "", ONLY_TEST: test})
        if was_stopped:
            return
    for test in tests[MOST_EXTRACTED:]:
        print(f"{test} is left out: at most {MOST_EXTRACTED} launches are extracted")
