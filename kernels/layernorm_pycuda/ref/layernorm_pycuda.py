"""Copies in, launches the kernel beside this file, and copies out. CuPy, unlike PyCUDA, installs from a wheel."""

from pathlib import Path

import cupy as cp
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

KERNEL = cp.RawKernel(Path(__file__).with_name("layernorm.cu").read_text(), "layernorm")
WARP = 32


def layernorm_pycuda(input: Floats, gamma: Floats, beta: Floats, row_size: int, eps: float = 1e-5) -> Floats:
    matrix = cp.asarray(input)
    # A kernel gets the bytes of whatever it is passed, so each number is given its C type.
    arguments = matrix, cp.asarray(gamma), cp.asarray(beta), np.int32(row_size), np.float32(eps)
    KERNEL((input.size // row_size,), (WARP,), arguments)
    result: Floats = matrix.get()
    return result
