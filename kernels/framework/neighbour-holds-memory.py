"""Allocates half the card beside an idle process that once used more."""

import subprocess
import sys

import torch

NOTEBOOK = """
import signal, sys, torch
signal.alarm(150)
size = torch.cuda.mem_get_info()[1] * 6 // 10
activations = torch.ones(size, dtype=torch.uint8, device="cuda")
# FAULT: the memory goes to this process's cache, not back to the card.
del activations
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
print("the weights fitted")
