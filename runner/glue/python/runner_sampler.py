"""Times one call again and again, each time from the same state. It mirrors src/gpu/sampler.rs."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

from runner_driver import Driver, Flush, Span, Stopwatch

DISABLE_TIMING = 2

Work = Callable[[], object]


class HostSampler:
    def __init__(self, restored: list[Span]) -> None:
        self.restored = [(at["start"], contents(at)) for at in restored]

    def time(self, work: Work) -> float:
        for address, first in self.restored:
            ctypes.memmove(address, first, len(first))
        start = time.perf_counter()
        # The result is freed off the clock.
        _result = work()
        return time.perf_counter() - start


class DeviceSampler:
    def __init__(self, driver: Driver, restored: list[Span]) -> None:
        self.driver, self.flush, self.stopwatch = driver, Flush(driver), Stopwatch(driver)
        self.restored = [(c_uint64(at["start"]), driver.allocate(length(at)), c_size_t(length(at))) for at in restored]
        for array, first, size in self.restored:
            driver.call("cuMemcpyDtoD_v2", first, array, size)
        self.delay, self.joined, module = c_void_p(), c_void_p(), c_void_p()
        if hasattr(driver.libcuda, "cuCtxWaitEvent"):
            driver.call("cuModuleLoadData", byref(module), Path(__file__).with_name("runner_gate.ptx").read_bytes())
            driver.call("cuModuleGetFunction", byref(self.delay), module, b"run")
            driver.call("cuEventCreate", byref(self.joined), DISABLE_TIMING)

    def time(self, work: Work) -> float:
        call, context = self.driver.call, self.driver.context
        for copy in self.restored:
            call("cuMemcpyDtoD_v2", *copy)
        self.flush.start()
        if not self.delay:
            self.stopwatch.start()
            work()
            return self.stopwatch.stop()
        call("cuLaunchKernel", self.delay, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        call("cuEventRecord", self.stopwatch.started, None)
        call("cuCtxWaitEvent", context, self.stopwatch.started)
        work()
        call("cuCtxRecordEvent", context, self.joined)
        call("cuStreamWaitEvent", None, self.joined, 0)
        return self.stopwatch.read()


def length(span: Span) -> int:
    return span["end"] - span["start"]


def contents(span: Span) -> bytes:
    return bytes((ctypes.c_char * length(span)).from_address(span["start"]))
