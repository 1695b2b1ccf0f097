"""Two batches of different lengths, with a small result kept between them."""

import torch

CARD_BYTES = torch.cuda.mem_get_info()[1]


def ones(size: int) -> torch.Tensor:
    return torch.ones(size // 4, device="cuda")


batch = ones(CARD_BYTES * 60 // 100)
del batch
# FAULT: this lands in the first batch's segment, which then cannot be given back.
kept = ones(16 << 20)
batch = ones(CARD_BYTES * 65 // 100)
print("both batches fitted")
