"""PyTorch hands the product to cuBLAS, in true float32 unless TF32 is asked for."""

import torch


def solve(A: torch.Tensor, B: torch.Tensor, C: torch.Tensor, M: int, N: int, K: int) -> None:
    torch.matmul(A, B, out=C)
