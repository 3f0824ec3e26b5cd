"""A call's arguments and results: NumPy arrays on the host, or tensors over the runner's device memory."""

from __future__ import annotations

import ctypes
import math
from types import SimpleNamespace
from typing import Any, TypedDict

KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}


class Parameter(TypedDict):
    element: str
    shape: list[int]
    by_value: bool
    offset: int


class UnfitResultError(Exception):
    """What the function returned cannot stand for the spec's outputs."""


def type_name(element: str) -> str:
    """From `f32` to `float32`, as NumPy and PyTorch both spell it."""
    kind = element.rstrip("0123456789")
    return KINDS[kind] + element[len(kind) :]


def scalar(element: str) -> ctypes.c_double | ctypes.c_int64 | ctypes.c_uint64:
    """Room for a number, which the runner writes in 64 bits."""
    if "f" in element:
        return ctypes.c_double()
    return ctypes.c_uint64() if element == "u64" else ctypes.c_int64()


def one_for_each(result: object, wanted: list[Parameter]) -> list[Any]:
    if wanted and result is None:
        raise UnfitResultError("the function returned None")
    if len(wanted) <= 1:
        return [result] * len(wanted)
    if not isinstance(result, (tuple, list)) or len(result) != len(wanted):
        raise UnfitResultError(f"the function should return a tuple of {len(wanted)} results")
    return list(result)


class HostArrays:
    def __init__(self) -> None:
        import numpy

        self.numpy = numpy
        # None is ever freed: the submission may have left it pinned.
        self.kept: dict[tuple[int, str, int], Any] = {}
        self.results: list[Any] = []

    def argument(self, place: int, parameter: Parameter) -> tuple[object, int]:
        self.results.clear()
        key = place, parameter["element"], math.prod(parameter["shape"])
        if key not in self.kept:
            self.kept[key] = self.numpy.empty(key[2], type_name(key[1]))
        return self.kept[key].reshape(parameter["shape"] or [1]), self.kept[key].ctypes.data

    def result(self, value: object, parameter: Parameter) -> dict[str, int]:
        wanted = type_name(parameter["element"])
        try:
            array = self.numpy.asarray(value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise UnfitResultError(f"NumPy cannot read the {type(value).__name__} that was returned: {error}") from None
        if array.dtype.kind not in ("biuf" if "float" in wanted else "biu") and array.size:
            raise UnfitResultError(f"the result holds {array.dtype}, and should hold {wanted}")
        self.results.append(self.numpy.require(array, wanted, ["C", "A"]))
        return {"address": self.results[-1].ctypes.data, "count": array.size}


class DeviceTensors:
    def __init__(self, base: int, apart: dict[int, int]) -> None:
        import torch

        self.torch, self.base, self.apart = torch, base, apart
        self.scratch = torch.zeros(1, device="cuda")

    def warm(self) -> None:
        """A stopped process leaves the processor's caches, so its first operation would be slow on the clock."""
        self.torch.add(self.scratch, self.scratch, out=self.scratch)

    def tensor(self, parameter: Parameter) -> Any:
        dtype, shape = getattr(self.torch, type_name(parameter["element"])), parameter["shape"] or [1]
        if 0 in shape:
            return self.torch.empty(shape, dtype=dtype, device="cuda")
        # As bytes, since the interface has no name for bfloat16.
        size, offset = math.prod(shape) * dtype.itemsize, parameter["offset"]
        address = self.apart.get(offset, self.base + offset)
        interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
        memory = SimpleNamespace(__cuda_array_interface__=interface)
        return self.torch.as_tensor(memory, device="cuda").view(dtype).view(shape)

    def argument(self, place: int, parameter: Parameter) -> tuple[object, int]:
        return self.tensor(parameter), 0

    def result(self, value: Any, parameter: Parameter) -> dict[str, int]:
        target = self.tensor(parameter)
        if not isinstance(value, self.torch.Tensor):
            raise UnfitResultError(f"the function returned a {type(value).__name__}, and should return a tensor")
        if value.is_floating_point() and not target.is_floating_point():
            raise UnfitResultError(f"the result holds {value.dtype}, and should hold {target.dtype}")
        if value.numel() == target.numel():
            target.copy_(value.detach().reshape(target.shape))
            self.torch.cuda.synchronize()
        return {"address": 0, "count": value.numel()}
