"""Uses JAX for one small array in a PyTorch program."""

import jax
import numpy as np
import torch

CARD_BYTES = torch.cuda.mem_get_info()[1]

bias = torch.ones(1, device="cuda")
# FAULT: for these 16 bytes, JAX reserves most of the card.
statistics = jax.device_put(np.ones(4, np.float32), jax.devices("gpu")[0])
statistics.block_until_ready()
weights = torch.ones(CARD_BYTES // 3, dtype=torch.uint8, device="cuda")
print("both frameworks fitted")
