"""Computes the gradients of one very large batch."""

import torch
from torch import nn

CARD_BYTES = torch.cuda.mem_get_info()[1]

torch.manual_seed(0)
layers = [nn.Sequential(nn.Linear(512, 512), nn.ReLU()) for _ in range(24)]
model = nn.Sequential(*layers, nn.Linear(512, 1)).cuda()
batch = torch.randn(CARD_BYTES // 16 // (512 * 4), 512, device="cuda")
# FAULT: each of 24 layers keeps an output that takes a sixteenth of the card.
model(batch).mean().backward()
print("took the gradients")
