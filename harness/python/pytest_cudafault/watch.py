"""Talks to the recorder in this process, and asks cudafault what it has recorded."""

import contextlib
import ctypes
import enum
import json
import os
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import pytest

from . import launch

MARK = "CUDAFAULT_MARK"
# The recorder waits 2 s at a time.
ROUNDS_OF_WAITING = 15


class News(enum.IntFlag):
    FAULT = 1
    STILL_RUNNING = 2
    LIVE_OBJECTS = 4


@dataclass
class Stretch:
    """What was found under one mark. `under_pytest.rs` describes the fields."""

    report: str
    has_faulted: bool
    told: tuple[int, list[dict[str, Any]]] | None
    has_leaked: bool
    known: list[dict[str, Any]]


class Watch:
    def __init__(self, config: pytest.Config) -> None:
        self.job = Path(os.environ["CUDAFAULT_JOB"])
        # While this file exists, cudafault starts a dead pytest again, with the options in it.
        self.unfinished = self.job / "unfinished"
        known = config.getoption("cudafault_known")
        self.ask = [launch.command(), "status", str(self.job)]
        self.ask += [f"--known={config.invocation_params.dir / known}"] if known else []
        self.variables = dict(os.environ)
        self.is_patient = True
        self.recorder: ctypes.CDLL | None = None
        # Without a driver there is no recorder, and cudafault's final report says so.
        with contextlib.suppress(OSError):
            self.recorder = ctypes.CDLL(str(self.job / "recorder/libcuda.so.1"))

    def mark(self, mark: int, owns_objects: bool = True) -> None:
        """Child processes take the mark from the variable."""
        os.environ[MARK] = str(mark)
        if self.recorder:
            self.recorder.cudafault_mark(
                ctypes.c_uint64(mark), ctypes.c_bool(owns_objects)
            )

    def new_mark(self) -> int:
        mark = int.from_bytes(os.urandom(8), "little") | 1
        self.mark(mark)
        return mark

    def settle(self) -> News:
        """A kernel that outlasts its test on purpose is waited for at length only once."""
        news = News(0)
        for _ in range(ROUNDS_OF_WAITING if self.is_patient else 1):
            news = News(self.recorder.cudafault_settle() if self.recorder else 0)
            if News.STILL_RUNNING not in news:
                break
        self.is_patient = News.STILL_RUNNING not in news
        return news

    def other_processes(self) -> int:
        """How many processes have begun to use CUDA, besides this one."""
        return self.recorder.cudafault_other_processes() if self.recorder else 0

    def judge(self, mark: int) -> Stretch:
        words = [*self.ask, f"--mark={mark}"]
        # `Popen` is imported by name, since a test may have patched `subprocess`.
        with Popen(words, env=self.variables, stdout=PIPE, stderr=PIPE) as asked:
            answer, complaint = asked.communicate()
        if asked.returncode != 0:
            said = complaint.decode(errors="replace")
            pytest.exit(
                f"cudafault cannot read its records: {said}",
                pytest.ExitCode.INTERNAL_ERROR,
            )
        return Stretch(**json.loads(answer))
