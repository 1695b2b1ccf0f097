"""Computes the gradients of one very large batch."""

import torch
from torch import nn

CARD_BYTES = torch.cuda.mem_get_info()[1]
PARTS = 32

torch.manual_seed(0)
layers = [nn.Sequential(nn.Linear(512, 512), nn.ReLU()) for _ in range(24)]
model = nn.Sequential(*layers, nn.Linear(512, 1)).cuda()
batch = torch.randn(CARD_BYTES // 16 // (512 * 4), 512, device="cuda")
# FIX: the gradients are accumulated, a part at a time.
for part in batch.chunk(PARTS):
    (model(part).mean() / PARTS).backward()
# The mean output rises one for one with the last bias.
assert abs(model[-1].bias.grad.item() - 1) < 1e-3
print("took the gradients")
