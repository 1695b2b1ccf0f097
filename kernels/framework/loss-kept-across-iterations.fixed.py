"""Trains a small network, and notes the validation loss after each step."""

import torch
from torch import nn
from torch.nn.functional import mse_loss

CARD_BYTES = torch.cuda.mem_get_info()[1]

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 1024)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
training = torch.randn(4096, 1024, device="cuda")
validation = torch.randn(CARD_BYTES // 32 // (1024 * 4), 1024, device="cuda")

history = []
for _ in range(40):
    optimizer.zero_grad()
    mse_loss(model(training), training).backward()
    optimizer.step()
    validation_loss = mse_loss(model(validation), validation)
    # FIX: only the number is kept.
    history.append(validation_loss.item())
assert history[-1] < history[0]
print(f"trained for {len(history)} steps")
