"""`torch.cuda`'s streams and events, on those of the emulator."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_void_p

import torch

from . import host

# From driver_types.h.
STREAM_NON_BLOCKING = 1
EVENT_DISABLE_TIMING = 2


def call_runtime(name: str, *arguments: object) -> None:
    """Calls a function of the CUDA runtime, and raises its error as PyTorch would."""
    if code := getattr(host.cuda, name)(*arguments):
        describe = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int)(("cudaGetErrorString", host.cuda))
        raise RuntimeError(f"CUDA error: {describe(code).decode()}")


class Event:
    def __init__(self, enable_timing: bool = False, blocking: bool = False, **_options: object) -> None:
        self.handle = c_void_p()
        call_runtime("cudaEventCreateWithFlags", byref(self.handle), 0 if enable_timing else EVENT_DISABLE_TIMING)

    def record(self, stream: ExternalStream | None = None) -> None:
        call_runtime("cudaEventRecord", self.handle, (stream or current()).handle)

    def wait(self, stream: ExternalStream | None = None) -> None:
        (stream or current()).wait_event(self)

    def synchronize(self) -> None:
        call_runtime("cudaEventSynchronize", self.handle)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end_event: Event) -> float:
        milliseconds = ctypes.c_float()
        call_runtime("cudaEventElapsedTime", byref(milliseconds), self.handle, end_event.handle)
        return milliseconds.value


class ExternalStream:
    """A stream that exists already."""

    device = torch.device("cuda", 0)
    device_index = 0

    def __init__(self, stream_ptr: int, device: object = None) -> None:
        self.cuda_stream = stream_ptr
        self.handle = c_void_p(stream_ptr)
        self.outer_streams: list[ExternalStream] = []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExternalStream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return self.cuda_stream

    def __enter__(self) -> ExternalStream:  # noqa: PYI034 (Python has Self from 3.11 on)
        self.outer_streams.append(current())
        set_stream(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        set_stream(self.outer_streams.pop())

    def wait_event(self, event: Event) -> None:
        call_runtime("cudaStreamWaitEvent", self.handle, event.handle, 0)

    def wait_stream(self, stream: ExternalStream) -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        call_runtime("cudaStreamSynchronize", self.handle)

    def query(self) -> bool:
        self.synchronize()
        return True


class Stream(ExternalStream):
    def __init__(self, device: object = None, priority: int = 0) -> None:
        handle = c_void_p()
        call_runtime("cudaStreamCreateWithPriority", byref(handle), STREAM_NON_BLOCKING, priority)
        super().__init__(handle.value or 0)


DEFAULT_STREAM = ExternalStream(0)


class ThreadState(threading.local):
    stream = DEFAULT_STREAM


state = ThreadState()


def current(device: object = None) -> ExternalStream:
    return state.stream


def set_stream(stream: ExternalStream) -> None:
    state.stream = stream
    # An extension asks for it there.
    host.cuda.runner_set_current_stream(stream.handle)


@contextmanager
def on_stream(stream: ExternalStream | None) -> Iterator[None]:
    with stream or current():
        yield
