"""Prints the seconds that NumPy takes for one task's reference in float64.

The inputs are made in float64 beforehand, so no conversion counts against NumPy.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def gelu(x: Array) -> Array:
    # x * x * x, since x ** 3 is many times slower.
    return np.asarray(0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x))))


def softmax(x: Array) -> Array:
    result: Array = x - x.max(axis=1, keepdims=True)
    np.exp(result, out=result)
    result /= result.sum(axis=1, keepdims=True)
    return result


def main() -> None:
    name, sizes = sys.argv[1], [int(size) for size in sys.argv[2:]]
    random = np.random.default_rng(1)
    function: Callable[..., Array]
    if name == "gemm":
        function, inputs = np.matmul, [random.uniform(-1, 1, sizes) for _ in range(2)]
    else:
        function, inputs = {"gelu": gelu, "softmax": softmax}[name], [random.uniform(-5, 5, sizes)]
    function(*inputs)
    start = time.perf_counter()
    result = function(*inputs)
    print(time.perf_counter() - start)
    del result


main()
