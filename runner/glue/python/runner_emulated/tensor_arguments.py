"""A call's arguments as tensors over the emulator's arena."""

from __future__ import annotations

import ctypes
from typing import Any

from runner_arrays import DeviceTensors


class EmulatedTensors(DeviceTensors):
    def __init__(self, arena_address: int, host_address: int) -> None:
        super().__init__(arena_address, separate_addresses={})
        self.host_address = host_address

    def bytes_at(self, offset: int, size: int) -> Any:
        from .device_memory import over_device_memory

        memory = (ctypes.c_ubyte * size).from_address(self.host_address + offset)
        tensor = self.torch.frombuffer(memory, dtype=self.torch.uint8)
        over_device_memory(tensor, self.arena_address + offset)
        return tensor
