"""Prints the seconds that a solution spends on imports and on compiling for one size. It takes a task and a module."""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

# The number of tensors and of sizes that each task's `solve` takes.
PARAMETERS = {"vector_add": (3, 1), "reduction": (2, 1), "matrix_multiplication": (3, 3)}
SIZE = 32


def small_call(task: str, module: str) -> Callable[[], Any]:
    solution = importlib.import_module(module)
    if task == "layernorm_pycuda":
        import numpy

        matrix, row = numpy.ones(SIZE * SIZE, numpy.float32), numpy.ones(SIZE, numpy.float32)
        return lambda: solution.layernorm_pycuda(matrix, row, row, SIZE, 1e-5)

    import torch

    tensor_count, size_count = PARAMETERS[task]
    shape = (SIZE, SIZE) if size_count > 1 else (SIZE,)
    tensors = [torch.ones(shape, device="cuda") for _ in range(tensor_count)]
    return lambda: solution.solve(*tensors, *[SIZE] * size_count)


start = time.perf_counter()
call = small_call(*sys.argv[1:])
call()
compiled = time.perf_counter()
call()
# The second call does all that the first did, but for compiling.
print((compiled - start) - (time.perf_counter() - compiled))
