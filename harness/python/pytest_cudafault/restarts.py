"""Runs pytest again for as long as it dies in a test.

This is a script that needs no installed package. Its arguments are pytest's command, `--`, and
pytest's own arguments.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from types import FrameType

FOLDER = "CUDAFAULT_PYTEST"
PARENT = "CUDAFAULT_PYTEST_PARENT"
MODULE_PATH = "CUDAFAULT_PYTEST_PATH"
# This file exists from a process's first new test to the end of its session, and holds the options
# that the next process would need.
UNFINISHED = "unfinished"
STOPPING = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def attend(words: Sequence[str], variables: Mapping[str, str]) -> tuple[int, bool]:
    """Returns a command's exit code, and whether someone has asked for it to stop."""
    received: list[int] = []
    child = subprocess.Popen(words, env=variables, close_fds=False)
    # Ctrl-C reaches the child too, and a second one would cut its summary short. Ctrl-C also ends
    # the witness, which a signal to our id alone does not.
    witness = subprocess.Popen(
        [sys.executable, "-IS", "-c", "import os; os.read(0, 1)"],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )

    def note(number: int, _: FrameType | None) -> None:
        received.append(number)
        if number == signal.SIGINT:
            with contextlib.suppress(subprocess.TimeoutExpired):
                witness.wait(timeout=0.5)
                return
        child.send_signal(number)

    with witness, contextlib.ExitStack() as restoring:
        for number in STOPPING:
            if signal.getsignal(number) != signal.SIG_IGN:
                restoring.callback(signal.signal, number, signal.signal(number, note))
        code = child.wait()
    return code, bool(received) or -code in STOPPING


def main() -> int:
    folder = os.environ[FOLDER]
    unfinished = os.path.join(folder, UNFINISHED)
    variables = {**os.environ, PARENT: str(os.getpid())}
    split = sys.argv.index("--")
    session, arguments = sys.argv[1:split], sys.argv[split + 1 :]
    added: list[str] = []
    while True:
        code, was_stopped = attend([*session, *added, *arguments], variables)
        if was_stopped or not (folder and os.path.exists(unfinished)):
            return code if code >= 0 else 128 - code
        with open(unfinished) as file:
            added = file.read().split()
        os.unlink(unfinished)
        print("\ncudafault: the remaining tests go on in a fresh process", flush=True)


if __name__ == "__main__":
    sys.exit(main())
