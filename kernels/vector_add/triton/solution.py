"""Each program adds one block of elements. The mask covers the last block's overhang."""

import torch
import triton
import triton.language as tl


@triton.jit
def add(A: tl.tensor, B: tl.tensor, C: tl.tensor, N: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < N
    tl.store(C + at, tl.load(A + at, inside) + tl.load(B + at, inside), inside)


def solve(A: torch.Tensor, B: torch.Tensor, C: torch.Tensor, N: int) -> None:
    add[(triton.cdiv(N, 1024),)](A, B, C, N, BLOCK=1024)
