"""Each program computes one tile of C, from a strip of A and a strip of B."""

import torch
import triton
import triton.language as tl


@triton.jit
def multiply(
    A: tl.tensor, B: tl.tensor, C: tl.tensor, M: int, N: int, K: int, TILE: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    cols = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    tile = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        a = tl.load(A + rows * N + inner[None, :], (rows < M) & (inner[None, :] < N), other=0.0)
        b = tl.load(B + inner[:, None] * K + cols, (inner[:, None] < N) & (cols < K), other=0.0)
        # The default is TF32, which keeps only 10 bits of each operand's fraction.
        tile = tl.dot(a, b, tile, input_precision="ieee")
    tl.store(C + rows * K + cols, tile, (rows < M) & (cols < K))


def solve(A: torch.Tensor, B: torch.Tensor, C: torch.Tensor, M: int, N: int, K: int) -> None:
    multiply[(triton.cdiv(M, 64), triton.cdiv(K, 64))](A, B, C, M, N, K, TILE=64, DEPTH=32)
