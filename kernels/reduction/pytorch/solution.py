"""The sum stays on the GPU: `.item()` would wait for it, and copy it to the host."""

import torch


def solve(input: torch.Tensor, output: torch.Tensor, N: int) -> None:
    torch.sum(input, dim=0, keepdim=True, out=output)
