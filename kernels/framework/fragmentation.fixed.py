"""Two batches of different lengths, with a small result kept between them."""

import os

# FIX: a segment can grow, so the longer batch reuses the memory of the first.
os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"

import torch

CARD_BYTES = torch.cuda.mem_get_info()[1]


def ones(size: int) -> torch.Tensor:
    return torch.ones(size // 4, device="cuda")


batch = ones(CARD_BYTES * 60 // 100)
del batch
kept = ones(16 << 20)
batch = ones(CARD_BYTES * 65 // 100)
assert batch[-1].item() == kept[-1].item() == 1
print("both batches fitted")
