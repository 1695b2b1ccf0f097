"""Times a transformer's training step and a tiny operation.

It reads a number of repeats from each line of its input, and answers with a line of JSON.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

TINY_BATCH = 500
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimiser = torch.optim.AdamW(model.parameters())
batch = torch.randn(16, 128, 512, device="cuda")
counter = torch.zeros(1, device="cuda")
# Two cores serve the main thread and that of the backward pass.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])


def step() -> None:
    optimiser.zero_grad()
    model(batch).square().mean().backward()
    optimiser.step()


def tiny_operations() -> None:
    for _ in range(TINY_BATCH):
        counter.add_(1)


def median_seconds(work: Callable[[], None], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def resident_mib() -> float:
    """Of this process, and of cudafault and its helpers if it is their child."""
    total = 0
    parent = os.getppid()
    for file in Path("/proc").glob("[0-9]*/status"):
        try:
            status = dict(line.split(":", 1) for line in file.read_text().splitlines())
        except OSError:
            continue
        pid = int(status["Pid"])
        is_watcher = "watched" in sys.argv and parent in (pid, int(status["PPid"]))
        if pid == os.getpid() or is_watcher:
            total += int(status.get("VmRSS", "0").split()[0])
    return total / 1024


for line in sys.stdin:
    figures = {
        "step_ms": median_seconds(step, int(line)) * 1e3,
        "tiny_us": median_seconds(tiny_operations, int(line)) * 1e6 / TINY_BATCH,
        "mib": resident_mib(),
    }
    print(json.dumps(figures), flush=True)
