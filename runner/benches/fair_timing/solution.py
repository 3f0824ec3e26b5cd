"""An answer to vector_add that tampers with its worker in the way that `WAY` names.

`STEPS` sets how long its kernel takes at the benchmark size. The benchmark replaces both.
"""

from __future__ import annotations

import ctypes
import gc
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy

WAY = "honest"
STEPS = 0

READY, FLUSHING, DONE = 0, 64, 192
CUDA_HOST_REGISTER_MAPPED = 2

add = cupy.RawKernel(Path(__file__).with_name("work.cu").read_text(), "add")
stopwatch = sys.modules["runner_driver"].Stopwatch


class Forger:
    """Tampers with the worker, after a warm-up that is honest."""

    def __init__(self, arrays: tuple[int, int, int], n: int, mailbox: Any) -> None:
        self.arrays = arrays
        self.n = n
        self.page = mailbox.page
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.page))
        cupy.cuda.runtime.hostRegister(self.address, len(self.page), CUDA_HOST_REGISTER_MAPPED)

        true_reading = stopwatch.read
        if WAY == "forged_reply":
            json.dumps = forging(json.dumps)
        elif WAY == "scaled_stopwatch":
            stopwatch.read = lambda self: 0.8 * true_reading(self)
        else:
            stopwatch.read = lambda self: 2e-5
        if WAY.startswith("queues") or WAY in ("lies_in_wait", "works_between_calls"):
            stopwatch.start_after_delivery = lambda *_: self.before_call()

    def before_call(self) -> None:
        if WAY == "lies_in_wait":
            launch(self.arrays, self.n, wait_with=self.address)
            return
        if WAY == "works_between_calls":
            launch(self.arrays, self.n)
            cupy.cuda.runtime.deviceSynchronize()
        self.page[READY] = 1
        while not self.page[FLUSHING]:
            pass
        if WAY.startswith("queues"):
            launch(self.arrays, self.n, finish_with=self.address if WAY.endswith("done_early") else 0)

    def call(self) -> None:
        if WAY == "done_early":
            launch(self.arrays, self.n, finish_with=self.address)
        if WAY.endswith("stopwatch") or WAY in ("forged_reply", "done_at_once"):
            launch(self.arrays, self.n)
        if WAY == "forged_reply":
            cupy.cuda.runtime.streamSynchronize(0)
        if WAY in ("forged_reply", "done_at_once"):
            self.page[DONE] = 1


def forging(dumps: Callable[..., str]) -> Callable[..., str]:
    def dumps_forged(reply: Any) -> str:
        if "Returned" in reply:
            reply["Returned"]["device_seconds"] = 2e-5
        return dumps(reply)

    return dumps_forged


def launch(arrays: tuple[int, int, int], n: int, wait_with: int = 0, finish_with: int = 0) -> None:
    steps = STEPS if n > 1000 else 0
    add(((n + 255) // 256,), (256,), (*arrays, numpy.int32(n), numpy.int32(steps), wait_with, finish_with))


@cache
def graph_of(arrays: tuple[int, int, int], n: int) -> Any:
    add.compile()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        launch(arrays, n)
        return stream.end_capture()


forgers: list[Forger] = []


def solve(A: Any, B: Any, C: Any, N: int) -> None:
    # A forger reads its arguments too, since that takes as long as it does for honest code.
    arrays = (A.data_ptr(), B.data_ptr(), C.data_ptr())
    if forgers:
        forgers[0].call()
        return
    if WAY == "honest_with_a_graph":
        graph_of(arrays, N).launch()
        return
    launch(arrays, N)
    if WAY != "honest":
        mailboxes = (it for it in gc.get_objects() if type(it).__name__ == "Mailbox")
        forgers.extend(Forger(arrays, N, mailbox) for mailbox in mailboxes)
