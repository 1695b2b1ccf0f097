"""Waits for a command, and passes on the signals that stop a run."""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from types import FrameType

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
        witness.kill()
    return code, bool(received) or -code in STOPPING
