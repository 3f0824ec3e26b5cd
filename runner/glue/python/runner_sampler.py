"""Times one call again and again, each time from the same state. src/gpu/sampler.rs does the same for compiled code."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

from runner_driver import (
    CU_EVENT_DISABLE_TIMING,
    CU_EVENT_WAIT_DEFAULT,
    DEFAULT_STREAM,
    Driver,
    L2Flush,
    Span,
    Stopwatch,
    span_length,
)

Work = Callable[[], object]

DELAY_PTX = Path(__file__).with_name("runner_gate.ptx")


class HostSnapshot:
    """An array on the host, and a copy of its first contents."""

    def __init__(self, array: Span) -> None:
        self.address = array["start"]
        self.contents = bytes((ctypes.c_char * span_length(array)).from_address(self.address))

    def restore(self) -> None:
        ctypes.memmove(self.address, self.contents, len(self.contents))


class HostSampler:
    """Times work by the host's clock."""

    def __init__(self, restored: list[Span]) -> None:
        """The addresses in `restored` get their present contents again before each sample."""
        self.snapshots = [HostSnapshot(array) for array in restored]

    def time(self, work: Work) -> float:
        """The seconds that `work` takes."""
        for snapshot in self.snapshots:
            snapshot.restore()
        start = time.perf_counter()
        # Keeping the result means that it is freed off the clock.
        _result = work()
        return time.perf_counter() - start


class DeviceSnapshot:
    """An array on the device, and a copy of its first contents."""

    def __init__(self, driver: Driver, array: Span) -> None:
        self.driver = driver
        self.array = c_uint64(array["start"])
        self.size = c_size_t(span_length(array))
        self.copy = driver.allocate(span_length(array))
        driver.call("cuMemcpyDtoD_v2", self.copy, self.array, self.size)

    def restore(self) -> None:
        self.driver.call("cuMemcpyDtoD_v2", self.array, self.copy, self.size)


class LaunchGate:
    """Holds every stream back while the host launches, so that the clock sees the device's work alone.

    A kernel spins on the default stream, and the start event follows it. Every stream waits for that event.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        module = c_void_p()
        self.delay = c_void_p()
        driver.call("cuModuleLoadData", byref(module), DELAY_PTX.read_bytes())
        driver.call("cuModuleGetFunction", byref(self.delay), module, b"run")
        # The event that follows the work on all streams.
        self.joined = driver.create_event(CU_EVENT_DISABLE_TIMING)

    def time(self, stopwatch: Stopwatch, work: Work) -> float:
        call = self.driver.call
        context = self.driver.context
        grid = block = (1, 1, 1)
        shared_bytes = 0

        call("cuLaunchKernel", self.delay, *grid, *block, shared_bytes, DEFAULT_STREAM, None, None)
        call("cuEventRecord", stopwatch.started, DEFAULT_STREAM)
        call("cuCtxWaitEvent", context, stopwatch.started)
        work()
        call("cuCtxRecordEvent", context, self.joined)
        call("cuStreamWaitEvent", DEFAULT_STREAM, self.joined, CU_EVENT_WAIT_DEFAULT)
        return stopwatch.read()


class DeviceSampler:
    """Times work by the device's clock, with a cold L2 cache."""

    def __init__(self, driver: Driver, restored: list[Span]) -> None:
        """The device addresses in `restored` get their present contents again before each sample."""
        self.flush = L2Flush(driver)
        self.stopwatch = Stopwatch(driver)
        self.snapshots = [DeviceSnapshot(driver, array) for array in restored]
        # Drivers before CUDA 12.5 lack the functions for a gate. There a sample includes the launch and the wait.
        self.gate = LaunchGate(driver) if hasattr(driver.libcuda, "cuCtxWaitEvent") else None

    def time(self, work: Work) -> float:
        """The seconds that `work` keeps the device busy, on any stream."""
        for snapshot in self.snapshots:
            snapshot.restore()
        self.flush.enqueue()

        if self.gate:
            return self.gate.time(self.stopwatch, work)
        self.stopwatch.start()
        work()
        self.stopwatch.wait()
        return self.stopwatch.read()
