"""Allocates half the card beside an idle process that once used more."""

import subprocess
import sys

import torch

NOTEBOOK = """
import signal, sys, torch
signal.alarm(150)
size = torch.cuda.mem_get_info()[1] * 6 // 10
activations = torch.ones(size, dtype=torch.uint8, device="cuda")
del activations
# FIX: the cache goes back to the card.
torch.cuda.empty_cache()
print("idle", flush=True)
sys.stdin.read()
"""

# Leaving the block closes the notebook's input, which ends it, and waits for that.
with subprocess.Popen(
    [sys.executable, "-c", NOTEBOOK], stdin=subprocess.PIPE, stdout=subprocess.PIPE
) as notebook:
    if notebook.stdout is None or notebook.stdout.readline() != b"idle\n":
        sys.exit(2)
    size = torch.cuda.mem_get_info()[1] // 2
    weights = torch.ones(size, dtype=torch.uint8, device="cuda")
    assert weights[-1].item() == 1
print("the weights fitted")
