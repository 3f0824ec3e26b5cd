"""Right, but the sum goes through a new tensor before it reaches C."""

import torch


def solve(A: torch.Tensor, B: torch.Tensor, C: torch.Tensor, N: int) -> None:
    C.copy_(A + B)
