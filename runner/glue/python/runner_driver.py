"""The NVIDIA driver, as the Python worker needs it. It mirrors src/gpu/."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import TypedDict

L2_CACHE_SIZE = 38
LAZY_ENABLE_PEER_ACCESS = 1


class DriverError(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


class Span(TypedDict):
    start: int
    end: int


class IpcHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


class Driver:
    """Opens the primary context, which PyTorch, CuPy and Numba share. PyCUDA makes one of its own."""

    def __init__(self) -> None:
        self.libcuda = ctypes.CDLL("libcuda.so.1")
        self.device, self.context = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), self.device)

    def call(self, name: str, *arguments: object) -> None:
        if code := getattr(self.libcuda, name)(*arguments):
            text = c_char_p()
            self.libcuda.cuGetErrorString(code, byref(text))
            raise DriverError(code, (text.value or b"an unknown error").decode())

    @contextmanager
    def primary(self) -> Iterator[None]:
        self.call("cuCtxPushCurrent_v2", self.context)
        try:
            yield
        finally:
            self.libcuda.cuCtxPopCurrent_v2(byref(c_void_p()))

    def free_bytes(self) -> int:
        free = c_size_t()
        with self.primary():
            self.call("cuMemGetInfo_v2", byref(free), byref(c_size_t()))
        return free.value

    def wait(self) -> None:
        self.in_each_context("cuCtxSynchronize")

    def in_each_context(self, name: str) -> None:
        """In the submission's own, if it has one, and in the primary one."""
        current = c_void_p()
        self.call("cuCtxGetCurrent", byref(current))
        if current.value not in (None, self.context.value):
            self.call(name)
        with self.primary():
            self.call(name)

    def allocate(self, size: int) -> c_uint64:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address

    def open_shared(self, handle: list[int]) -> int:
        address = c_uint64()
        shared = IpcHandle.from_buffer_copy(bytes(handle))
        self.call("cuIpcOpenMemHandle_v2", byref(address), shared, LAZY_ENABLE_PEER_ACCESS)
        return address.value

    def forget_persisting(self) -> None:
        # Older GPUs refuse this, and have nothing to forget.
        self.libcuda.cuCtxResetPersistingL2Cache()


class Flush:
    """Memory of twice L2's size."""

    def __init__(self, driver: Driver) -> None:
        l2_bytes = c_int()
        driver.call("cuDeviceGetAttribute", byref(l2_bytes), L2_CACHE_SIZE, driver.device)
        self.driver, self.size = driver, 2 * max(l2_bytes.value, 1)
        self.address = driver.allocate(self.size)

    def start(self) -> None:
        self.driver.forget_persisting()
        self.driver.call("cuMemsetD8_v2", self.address, 0, c_size_t(self.size))


class Holding:
    """Device memory, and the copy of it that the runner reads and writes."""

    def __init__(self, driver: Driver, size: int) -> None:
        self.driver, self.address, self.flush = driver, driver.allocate(size), Flush(driver)
        self.memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        self.staging = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.apart: dict[int, int] = {}

    def set_apart(self, array: Span) -> int:
        self.apart[array["start"]] = self.driver.allocate(max(array["end"] - array["start"], 1)).value
        return self.apart[array["start"]]

    def sides(self, span: Span) -> tuple[c_uint64, c_void_p, c_size_t]:
        """Where it is on the device and on the host, and its length."""
        start = span["start"]
        on_device = self.apart.get(start, self.address.value + start)
        return c_uint64(on_device), c_void_p(self.staging + start), c_size_t(span["end"] - start)

    def upload(self, spans: list[Span]) -> None:
        for span in spans:
            self.driver.call("cuMemcpyHtoD_v2", *self.sides(span))
        self.flush.start()
        self.driver.call("cuCtxSynchronize")

    def download(self, spans: list[Span]) -> None:
        for on_device, on_host, size in map(self.sides, spans):
            self.driver.call("cuMemcpyDtoH_v2", on_host, on_device, size)


class Stopwatch:
    def __init__(self, driver: Driver) -> None:
        self.driver, self.scratch = driver, driver.allocate(1)
        self.started, self.stopped = c_void_p(), c_void_p()
        for event in (self.started, self.stopped):
            driver.call("cuEventCreate", byref(event), 0)

    def start(self) -> None:
        self.driver.call("cuMemsetD8_v2", self.scratch, 0, c_size_t(1))
        self.driver.call("cuCtxSynchronize")
        self.driver.call("cuEventRecord", self.started, None)

    def stop(self) -> float:
        self.driver.call("cuCtxSynchronize")
        return self.read()

    def read(self) -> float:
        milliseconds = c_float()
        self.driver.call("cuEventRecord", self.stopped, None)
        self.driver.call("cuEventSynchronize", self.stopped)
        self.driver.call("cuEventElapsedTime", byref(milliseconds), self.started, self.stopped)
        return milliseconds.value / 1000
