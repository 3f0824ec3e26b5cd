"""The NVIDIA driver, as the Python worker needs it. src/gpu/ does the same for compiled code.

It goes through ctypes, so that the worker needs no package but the one that makes its arrays.
"""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import NamedTuple, TypedDict

from runner_mailbox import DELIVERED, FLUSHING, READY, Mailbox

# From cuda.h.
CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38
CU_EVENT_DEFAULT = 0
CU_EVENT_DISABLE_TIMING = 2
CU_EVENT_WAIT_DEFAULT = 0
CU_IPC_HANDLE_SIZE = 64
CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1

DEFAULT_STREAM = None


class DriverError(Exception):
    """A function of the driver returned this `CUresult`."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


class Span(TypedDict):
    """A range of offsets or addresses, without its end. It is a `Range` in the protocol."""

    start: int
    end: int


def span_length(span: Span) -> int:
    return span["end"] - span["start"]


class IpcHandle(ctypes.Structure):
    """`CUipcMemHandle`, which is passed by value."""

    _fields_ = (("reserved", ctypes.c_ubyte * CU_IPC_HANDLE_SIZE),)


class Driver:
    """Opens the first GPU's primary context, which PyTorch, CuPy and Numba share. PyCUDA makes one of its own."""

    def __init__(self) -> None:
        self.libcuda = ctypes.CDLL("libcuda.so.1")
        self.device = c_int()
        self.context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), self.device)

    def call(self, name: str, *arguments: object) -> None:
        """Calls a function of the driver, and raises its error if it returns one."""
        code = getattr(self.libcuda, name)(*arguments)
        if code != 0:
            text = c_char_p()
            self.libcuda.cuGetErrorString(code, byref(text))
            raise DriverError(code, (text.value or b"an unknown error").decode())

    def call_in_each_context(self, name: str) -> None:
        """Calls a function of no arguments in the submission's own context, if it has one, and in the primary one."""
        current = c_void_p()
        self.call("cuCtxGetCurrent", byref(current))
        if current.value not in (None, self.context.value):
            self.call(name)
        with self._primary_context():
            self.call(name)

    def synchronize(self) -> None:
        """Waits for all the work that the submission has queued."""
        self.call_in_each_context("cuCtxSynchronize")

    def free_bytes(self) -> int:
        """How much of the GPU's memory is free."""
        free = c_size_t()
        total = c_size_t()
        with self._primary_context():
            self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value

    def allocate(self, size: int) -> c_uint64:
        """Allocates device memory that is held until the process ends."""
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address

    def create_event(self, flags: int) -> c_void_p:
        event = c_void_p()
        self.call("cuEventCreate", byref(event), flags)
        return event

    def open_shared(self, handle: list[int]) -> int:
        """Opens the memory that the keeper shares under this IPC handle, and returns its device address."""
        address = c_uint64()
        shared = IpcHandle.from_buffer_copy(bytes(handle))
        self.call("cuIpcOpenMemHandle_v2", byref(address), shared, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return address.value

    def reset_persisting_l2(self) -> None:
        """Unmarks the data that a kernel has marked as persisting in L2, which would outlast a flush."""
        # The status does not matter: older GPUs refuse the call, and have no persisting data.
        self.libcuda.cuCtxResetPersistingL2Cache()

    @contextmanager
    def _primary_context(self) -> Iterator[None]:
        self.call("cuCtxPushCurrent_v2", self.context)
        try:
            yield
        finally:
            # An error here would only hide the one from the body.
            popped = c_void_p()
            self.libcuda.cuCtxPopCurrent_v2(byref(popped))


class L2Flush:
    """Empties the L2 cache, by writing over memory of twice its size."""

    def __init__(self, driver: Driver) -> None:
        l2_bytes = c_int()
        driver.call("cuDeviceGetAttribute", byref(l2_bytes), CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, driver.device)
        self.driver = driver
        self.size = 2 * max(l2_bytes.value, 1)
        self.address = driver.allocate(self.size)

    def enqueue(self) -> None:
        """Puts the flush on the default stream, and does not wait for it."""
        self.driver.reset_persisting_l2()
        self.driver.call("cuMemsetD8_v2", self.address, 0, c_size_t(self.size))


class StagedPart(NamedTuple):
    """A part of a `StagedMemory`, in the types that the driver's copies take."""

    on_device: c_uint64
    on_host: c_void_p
    size: c_size_t


class StagedMemory:
    """Device memory, and a staging copy of it on the host that the runner reads and writes."""

    def __init__(self, driver: Driver, size: int) -> None:
        self.driver = driver
        self.device_address = driver.allocate(size).value
        self.flush = L2Flush(driver)
        self.staging = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        self.staging_address = ctypes.addressof(ctypes.c_char.from_buffer(self.staging))
        # The device address of each array that has an allocation of its own, by its offset in the staging copy.
        self.separate_addresses: dict[int, int] = {}

    def separate(self, span: Span) -> int:
        """Gives the array at `span` of the staging copy an allocation of its own, and returns that."""
        address = self.driver.allocate(max(span_length(span), 1)).value
        self.separate_addresses[span["start"]] = address
        return address

    def upload(self, spans: list[Span]) -> None:
        """Copies these parts to the device. Afterwards none of them is in the L2 cache, and the device is idle."""
        for span in spans:
            part = self._part(span)
            self.driver.call("cuMemcpyHtoD_v2", part.on_device, part.on_host, part.size)
        self.flush.enqueue()
        self.driver.call("cuCtxSynchronize")

    def download(self, spans: list[Span]) -> None:
        """Copies these parts from the device to the staging copy."""
        for span in spans:
            part = self._part(span)
            self.driver.call("cuMemcpyDtoH_v2", part.on_host, part.on_device, part.size)

    def _part(self, span: Span) -> StagedPart:
        offset = span["start"]
        on_device = self.separate_addresses.get(offset, self.device_address + offset)
        return StagedPart(c_uint64(on_device), c_void_p(self.staging_address + offset), c_size_t(span_length(span)))


class Stopwatch:
    """Times a call's work on every stream, by a pair of CUDA events on the default stream."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        # One byte, which is written to wake the device.
        self.scratch = driver.allocate(1)
        self.started = driver.create_event(CU_EVENT_DEFAULT)
        self.stopped = driver.create_event(CU_EVENT_DEFAULT)

    def start(self) -> None:
        """Wakes the device, waits until it is idle, and starts the time."""
        self._wake_device()
        self.driver.call("cuEventRecord", self.started, DEFAULT_STREAM)

    def start_after_delivery(self, mailbox: Mailbox, warm_up: Callable[[], None]) -> None:
        """Lets the keeper deliver the inputs, and starts the time as soon as this process has the GPU back."""
        # Whatever is slow only the first time happens before the keeper's clock runs.
        warm_up()
        self.start()
        self.read()
        mailbox.raise_flag(READY)

        mailbox.wait_for(FLUSHING)
        warm_up()
        self._wake_device()
        # The keeper's time slice may have run out before its work did.
        if not mailbox.is_raised(DELIVERED):
            mailbox.wait_for(DELIVERED)
            warm_up()
            self._wake_device()
        self.driver.call("cuEventRecord", self.started, DEFAULT_STREAM)

    def wait(self) -> None:
        """Waits for the work on all streams. An event alone would miss a non-blocking stream."""
        self.driver.call("cuCtxSynchronize")

    def read(self) -> float:
        """Returns the seconds from the start to the end of what the default stream now holds."""
        milliseconds = c_float()
        self.driver.call("cuEventRecord", self.stopped, DEFAULT_STREAM)
        self.driver.call("cuEventSynchronize", self.stopped)
        self.driver.call("cuEventElapsedTime", byref(milliseconds), self.started, self.stopped)
        return milliseconds.value / 1000

    def _wake_device(self) -> None:
        """The first launch after a stop is slow: it has to win the GPU back from another process."""
        self.driver.call("cuMemsetD8_v2", self.scratch, 0, c_size_t(1))
        self.wait()
