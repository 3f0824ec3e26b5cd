"""Prints the seconds that NumPy takes for one reference in 64 bits: `numpy_references.py NAME SIZE...`.

The inputs are made in 64 bits beforehand, so no conversion counts against NumPy.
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


def attention(q: Array, k: Array, v: Array) -> Array:
    """Causal attention in which four heads of `q` share one of `k` and of `v`."""
    length, heads, _ = q.shape
    group = np.arange(heads) // 4
    scores = q.transpose(1, 0, 2) @ k[:, group].transpose(1, 2, 0) / 8
    scores[:, ~np.tri(length, dtype=bool)] = -np.inf
    weights = softmax(scores.reshape(-1, length)).reshape(scores.shape)
    return np.asarray(weights @ v[:, group].transpose(1, 0, 2))


def top_100(x: Array) -> Array:
    return np.sort(np.partition(x, -100)[-100:])[::-1]


class Reference(NamedTuple):
    function: Callable[..., Array]
    input_count: int
    # The inputs are uniform between minus this and this.
    bound: float
    element: str = "float64"


REFERENCES = {
    "gelu": Reference(gelu, input_count=1, bound=5),
    "softmax": Reference(softmax, input_count=1, bound=5),
    "gemm": Reference(np.matmul, input_count=2, bound=1),
    "integer_gemm": Reference(np.matmul, input_count=2, bound=127, element="int64"),
    "attention": Reference(attention, input_count=3, bound=1),
    "top_100": Reference(top_100, input_count=1, bound=1),
}


def main() -> None:
    reference = REFERENCES[sys.argv[1]]
    shape = [int(size) for size in sys.argv[2:]]
    random = np.random.default_rng(1)
    drawn = random.uniform(-reference.bound, reference.bound, [reference.input_count, *shape])
    inputs = drawn.astype(reference.element)

    # The second call is timed, and its result is freed off the clock.
    reference.function(*inputs)
    start = time.perf_counter()
    _result = reference.function(*inputs)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
