"""Each program sums one block of elements, and adds that to the output."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_block(values: tl.tensor, total: tl.tensor, N: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(values + at, at < N, other=0.0)), sem="relaxed")


def solve(input: torch.Tensor, output: torch.Tensor, N: int) -> None:
    add_block[(triton.cdiv(N, 8192),)](input, output, N, BLOCK=8192, num_warps=8)
