"""What each test has got to, kept in files so that it outlasts a process that dies."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Phase = Literal["setup", "call", "teardown"]
Stored = dict[str, Any]


@dataclass
class Entry:
    mark: int
    phase: Phase = "setup"
    # pytest's reports so far, and the report that was not yet logged when a fault came to light.
    logged: list[Stored] = field(default_factory=list)
    unsent: Stored | None = None
    warnings: list[tuple[str, str, str, int]] = field(default_factory=list)
    # The shared fixture that was being set up.
    fixture: str | None = None
    pid: int = 0
    is_finished: bool = False


@functools.lru_cache(maxsize=8)
def file_in(folder: Path, kind: str, name: str) -> Path:
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return folder / f"{kind}-{digest}"


def append(file: Path, text: str) -> None:
    with open(file, "ab") as end:
        end.write(text.encode())


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        # What an earlier process called a test whose id has changed.
        self.earlier_ids: dict[str, str] = {}

    def file(self, kind: str, name: str) -> Path:
        return file_in(self.folder, kind, name)

    def read(self, test: str) -> Entry | None:
        file = self.file("test", test)
        # An entry starts with CR and ends with LF, so one that a death cut short is passed over.
        lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
        return Entry(**json.loads(lines[-1].rpartition(b"\r")[2])) if lines else None

    def of_earlier_process(self, test: str) -> Entry | None:
        entry = self.read(self.earlier_ids.get(test, test))
        return entry if entry and entry.pid != os.getpid() else None

    def write(self, test: str, entry: Entry) -> None:
        """Appends, since some file systems wait for the disk when a file is replaced."""
        # A test's own properties may be of any type.
        append(self.file("test", test), f"\r{json.dumps(vars(entry), default=str)}\n")

    def note_start(self, test: str) -> None:
        append(self.folder / "started", json.dumps(test) + "\n")

    def started(self) -> list[str]:
        file = self.folder / "started"
        lines = file.read_text().splitlines() if file.exists() else []
        return [json.loads(line) for line in lines]

    def first_collection(self, present: list[str]) -> list[str]:
        """The tests that the first process collected."""
        file = self.folder / "collected"
        if not file.exists():
            file.write_text(json.dumps(present))
        return list(json.loads(file.read_bytes()))

    def blame_fixture(self, fixture: str, test: str) -> None:
        self.file("fixture", fixture).write_text(json.dumps(test))

    def test_failed_by(self, fixture: str) -> str | None:
        file = self.file("fixture", fixture)
        return str(json.loads(file.read_bytes())) if file.exists() else None

    def note_fault(self, test: str) -> None:
        self.file("fault", test).write_text(json.dumps(test))

    def faulted(self) -> list[str]:
        files = sorted(
            self.folder.glob("fault-*"), key=lambda file: file.stat().st_mtime_ns
        )
        return [json.loads(file.read_bytes()) for file in files]
