"""A call's arguments and results: NumPy arrays on the host, or PyTorch tensors over the arena on the device."""

from __future__ import annotations

import ctypes
import math
from types import SimpleNamespace
from typing import Any, NamedTuple, TypedDict

# How NumPy and PyTorch spell the letters that start the name of an element type.
TYPE_PREFIXES = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}

# Values of NumPy's `dtype.kind`: booleans and integers, and those with floating-point numbers.
INTEGER_KINDS = "biu"
NUMBER_KINDS = "biuf"


class Parameter(TypedDict):
    """An argument or a result of a call. It is `CallParameter` in the protocol."""

    name: str
    element: str
    shape: list[int]
    by_value: bool
    offset: int


class ArrayLocation(TypedDict):
    """Where the runner finds a result. It is `ArrayLocation` in the protocol."""

    address: int
    count: int


class ArrayArgument(NamedTuple):
    array: object
    # Where the runner should write the elements, or 0 if it writes them into the arena.
    address: int


class WrongResultTypeError(Exception):
    """What the function returned cannot stand for the spec's outputs."""


def type_name(element: str) -> str:
    """The name of an element type as NumPy and PyTorch both spell it: `f32` is `float32`."""
    prefix = element.rstrip("0123456789")
    bits = element[len(prefix) :]
    return TYPE_PREFIXES[prefix] + bits


def room_for_scalar(element: str) -> ctypes.c_double | ctypes.c_int64 | ctypes.c_uint64:
    """Room for an argument that is one number. The runner writes it in 64 bits, whatever its type."""
    if "float" in type_name(element):
        return ctypes.c_double()
    if element == "u64":
        return ctypes.c_uint64()
    return ctypes.c_int64()


def shape_of(parameter: Parameter) -> list[int]:
    """An array of no dimensions is passed as one of a single element."""
    return parameter["shape"] or [1]


def split_results(result: object, wanted: list[Parameter]) -> list[Any]:
    """One value for each of the `wanted` results, from what the function returned."""
    if not wanted:
        return []
    if result is None:
        raise WrongResultTypeError("the function returned None")
    if len(wanted) == 1:
        return [result]
    if not isinstance(result, (tuple, list)) or len(result) != len(wanted):
        raise WrongResultTypeError(f"the function should return a tuple of {len(wanted)} results")
    return list(result)


class HostArrays:
    """NumPy arrays, which the runner reads and writes in this process's memory."""

    def __init__(self) -> None:
        import numpy

        self.numpy = numpy
        # Flat arrays by position, element type and length. None is ever freed: the submission may have left it pinned.
        self.buffers: dict[tuple[int, str, int], Any] = {}
        # The last call's results, which must live until the runner has read them.
        self.results: list[Any] = []

    def argument(self, position: int, parameter: Parameter) -> ArrayArgument:
        """The array for the argument at `position`. The last call's results are freed here, off the clock."""
        self.results.clear()
        element = parameter["element"]
        count = math.prod(parameter["shape"])

        key = (position, element, count)
        if key not in self.buffers:
            self.buffers[key] = self.numpy.empty(count, type_name(element))
        buffer = self.buffers[key]
        return ArrayArgument(buffer.reshape(shape_of(parameter)), buffer.ctypes.data)

    def result(self, value: object, parameter: Parameter) -> ArrayLocation:
        """Converts a returned value to a contiguous array of the wanted type, and keeps that for the runner."""
        wanted = type_name(parameter["element"])
        try:
            array = self.numpy.asarray(value)
        except (TypeError, ValueError, RuntimeError) as error:
            message = f"NumPy cannot read the {type(value).__name__} that was returned: {error}"
            raise WrongResultTypeError(message) from None

        allowed_kinds = NUMBER_KINDS if "float" in wanted else INTEGER_KINDS
        # NumPy gives an empty list a floating-point type, whatever it was meant to hold.
        if array.dtype.kind not in allowed_kinds and array.size > 0:
            raise WrongResultTypeError(f"the result holds {array.dtype}, and should hold {wanted}")

        converted = self.numpy.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED"])
        self.results.append(converted)
        return {"address": converted.ctypes.data, "count": array.size}


class DeviceTensors:
    """PyTorch tensors over the arena, which the runner reads and writes through its staging copy."""

    def __init__(self, arena_address: int, separate_addresses: dict[int, int]) -> None:
        """`separate_addresses` is the worker's own dictionary, which grows as arrays are given allocations."""
        import torch

        self.torch = torch
        self.arena_address = arena_address
        self.separate_addresses = separate_addresses
        self.scratch = torch.zeros(1, device="cuda")

    def warm_up(self) -> None:
        """A stopped process drops out of the processor's caches, so its first operation would be slow on the clock."""
        self.torch.add(self.scratch, self.scratch, out=self.scratch)

    def argument(self, position: int, parameter: Parameter) -> ArrayArgument:
        """The tensor for an argument. Its offset says where it is, so its position does not matter."""
        return ArrayArgument(self._tensor(parameter), 0)

    def result(self, value: Any, parameter: Parameter) -> ArrayLocation:
        """Copies a returned tensor to its place in the arena. The runner reports a wrong length itself."""
        target = self._tensor(parameter)
        if not isinstance(value, self.torch.Tensor):
            raise WrongResultTypeError(f"the function returned a {type(value).__name__}, and should return a tensor")
        if value.is_floating_point() and not target.is_floating_point():
            raise WrongResultTypeError(f"the result holds {value.dtype}, and should hold {target.dtype}")

        if value.numel() == target.numel():
            target.copy_(value.detach().reshape(target.shape))
            self.torch.cuda.synchronize()
        return {"address": 0, "count": value.numel()}

    def _tensor(self, parameter: Parameter) -> Any:
        """A tensor that shares the memory of this parameter's array."""
        dtype = getattr(self.torch, type_name(parameter["element"]))
        shape = shape_of(parameter)
        if 0 in shape:
            return self.torch.empty(shape, dtype=dtype, device="cuda")
        return self.bytes_at(parameter["offset"], math.prod(shape) * dtype.itemsize).view(dtype).view(shape)

    def bytes_at(self, offset: int, size: int) -> Any:
        """A tensor of bytes over the array at `offset`. The CUDA array interface has no name for bfloat16."""
        address = self.separate_addresses.get(offset, self.arena_address + offset)
        is_read_only = False
        interface = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, is_read_only),
            "version": 2,
        }
        memory = SimpleNamespace(__cuda_array_interface__=interface)
        return self.torch.as_tensor(memory, device="cuda")
