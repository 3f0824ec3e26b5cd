"""Which of PyTorch's tensors are on the emulated device.

Every tensor is really one for the CPU. It counts as the device's if its storage has been lent to the emulator, so a
view or a parameter is wherever its bytes are.
"""

from __future__ import annotations

import weakref
from typing import Any

import torch

from . import host


class DeviceMemory:
    """A storage's place on the device, for as long as this lives."""

    def __init__(self, host_address: int, size: int, address: int) -> None:
        self.host_address = host_address
        self.size = size
        self.address = address


def holder_of(tensor: Any) -> Any:
    """What holds a tensor's `DeviceMemory`. A sparse tensor has no storage, and no kernel is ever given one."""
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def memory_of(tensor: Any) -> DeviceMemory | None:
    return getattr(holder_of(tensor), "runner_memory", None)


def is_on_device(tensor: Any) -> bool:
    return memory_of(tensor) is not None


def put_on_device(tensor: Any, is_written: bool = True) -> None:
    """Lends a tensor's storage to the emulator, unless that has it already as it is now."""
    holder = holder_of(tensor)
    host_address, size = (0, 0) if holder is tensor else (holder.data_ptr(), holder.nbytes())
    known = getattr(holder, "runner_memory", None)
    if known and (known.host_address, known.size) == (host_address, size):
        return

    holder.runner_memory = DeviceMemory(host_address, size, 0)
    if size > 0:
        address = host.ask("add_tensor", host_address=host_address, bytes=size, is_written=is_written)
        holder.runner_memory.address = address
        weakref.finalize(holder.runner_memory, host.ask, "remove_tensor", address=address).atexit = False


def over_device_memory(tensor: Any, address: int) -> None:
    """Notes that the emulator already knows a tensor's storage, under this address."""
    storage = holder_of(tensor)
    storage.runner_memory = DeviceMemory(storage.data_ptr(), storage.nbytes(), address)


def device_address(tensor: Any) -> int:
    """What `data_ptr` would give on a GPU."""
    memory = memory_of(tensor)
    assert memory
    with torch._C.DisableTorchFunction():
        if tensor.numel() == 0:
            return 0
        return int(memory.address + tensor.storage_offset() * tensor.element_size())


def span_of(tensor: Any, uses_every_element: bool) -> dict[str, object] | None:
    """The `TensorSpan` of a tensor, unless it has no bytes on the device."""
    memory = memory_of(tensor)
    if not memory or memory.size == 0 or tensor.numel() == 0:
        return None
    sides = list(zip(tensor.shape, tensor.stride(), strict=True))
    extent = 1 + sum((length - 1) * stride for length, stride in sides)
    distinct = 1
    for length, stride in sides:
        distinct *= length if stride else 1
    return {
        "address": device_address(tensor),
        "bytes": extent * tensor.element_size(),
        "is_dense": uses_every_element and distinct >= extent,
    }
