"""Uses JAX for one small array in a PyTorch program."""

import os

# FIX: JAX takes memory as it needs it.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import numpy as np
import torch

CARD_BYTES = torch.cuda.mem_get_info()[1]

bias = torch.ones(1, device="cuda")
statistics = jax.device_put(np.ones(4, np.float32), jax.devices("gpu")[0])
statistics.block_until_ready()
weights = torch.ones(CARD_BYTES // 3, dtype=torch.uint8, device="cuda")
assert weights[-1].item() == bias.item() == np.asarray(statistics)[0] == 1
print("both frameworks fitted")
