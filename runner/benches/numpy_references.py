"""Prints the seconds that NumPy takes for one task's reference in float64: `numpy_references.py NAME SIZE...`.

The inputs are made in float64 beforehand, so no conversion counts against NumPy.
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def gelu(x: Array) -> Array:
    # This has x * x * x, since x ** 3 is many times slower.
    return np.asarray(0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x))))


def softmax(x: Array) -> Array:
    result: Array = x - x.max(axis=1, keepdims=True)
    np.exp(result, out=result)
    result /= result.sum(axis=1, keepdims=True)
    return result


class Reference(NamedTuple):
    function: Callable[..., Array]
    input_count: int
    # The inputs are uniform between minus this and this.
    bound: float


REFERENCES = {
    "gelu": Reference(gelu, input_count=1, bound=5),
    "softmax": Reference(softmax, input_count=1, bound=5),
    "gemm": Reference(np.matmul, input_count=2, bound=1),
}


def main() -> None:
    reference = REFERENCES[sys.argv[1]]
    shape = [int(size) for size in sys.argv[2:]]
    random = np.random.default_rng(1)
    inputs = [random.uniform(-reference.bound, reference.bound, shape) for _ in range(reference.input_count)]

    # The second call is timed, and its result is freed off the clock.
    reference.function(*inputs)
    start = time.perf_counter()
    _result = reference.function(*inputs)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
