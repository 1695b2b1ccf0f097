"""Predicts for one large batch with a network of 48 layers."""

import torch
from torch import nn

CARD_BYTES = torch.cuda.mem_get_info()[1]

torch.manual_seed(0)
layers = [nn.Sequential(nn.Linear(1024, 1024), nn.ReLU()) for _ in range(48)]
model = nn.Sequential(*layers).cuda().eval()
inputs = torch.randn(CARD_BYTES // 32 // (1024 * 4), 1024, device="cuda")
# FAULT: `eval` leaves autograd on, so every layer's output is kept.
predictions = model(inputs)
print("predicted every row")
