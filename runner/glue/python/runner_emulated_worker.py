"""The process in which a Python submission runs on the emulator. It takes the arguments of `runner_worker.py`."""

from __future__ import annotations

import re
import signal
from pathlib import Path
from typing import Any

import runner_worker
from runner_arrays import DeviceTensors, HostArrays, Parameter
from runner_driver import Span
from runner_emulated import hooks, host, lines
from runner_emulated.tensor_arguments import EmulatedTensors
from runner_worker import Reply, Worker

# How nvcc, NVRTC and g++ start an error at a line of the student's.
COMPILE_ERROR = re.compile(rf"{lines.OWN_FOLDER}/([^\n(:]+)[(:](\d+)[):][\d:]* (?:fatal |catastrophic )?error: (.*)")
# One of NVIDIA's libraries that a package loads on first use, and that works only on a real driver.
ABSENT_LIBRARY = re.compile(r"\blib(cu(?:blas|dnn|fft|rand|solver|sparse|tensor)|nccl)\w*\.so")


class EmulatedWorker(Worker):
    # Where the arena's bytes really are, if there is an arena.
    host_address = 0

    def emulate(self, **settings: Any) -> Reply:
        lines.OwnFiles.staff_files = frozenset(runner_worker.STAFF_FILES)
        hooks.start(settings, self.connection.fileno())
        return "Done"

    def allocate_arena(self, bytes: int) -> Reply:
        self.arena_address, self.host_address = host.ask("reserve_arena", bytes=bytes)
        return {"ArenaAllocated": {"address": self.arena_address, "staging": self.host_address, "handle": None}}

    def upload(self, spans: list[Span]) -> Reply:
        """The arena is its own staging copy."""
        return "Done"

    download = upload

    def prepare(
        self, variant: int, number: int, arguments: list[Parameter], returned: list[Parameter], geometry: object
    ) -> Reply:
        host.ask("begin_call", number=number, arrays=arguments + returned if self.host_address else [])
        return super().prepare(variant, number, arguments, returned, geometry)

    def call(self, token: int, is_handed_over: bool) -> Reply:
        result = self.function(*[read() for read in self.argument_readers])
        host.cuda.cudaDeviceSynchronize()
        arrays = self._locate_results(result)
        host.ask("finish_call")
        return {"Returned": {"token": token, "arrays": arrays, "device_seconds": 0.0 if self.host_address else None}}

    def run_main(self, path: str, arguments: list[dict[str, list[int]]], streams: list[int], is_on_gpu: bool) -> Reply:
        lines.OwnFiles.root = Path(path).parent
        # Python would take notice of Ctrl-C only after the kernel.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            return super().run_main(path, arguments, streams, is_on_gpu)
        except Exception as error:
            end_if_lacked(error)
            raise

    def _arrays_are_on_device(self) -> bool:
        return self.host_address != 0

    def _make_arrays(self) -> HostArrays | DeviceTensors:
        return EmulatedTensors(self.arena_address, self.host_address) if self.host_address else HostArrays()

    def _report_exception(self, error: Exception) -> Reply:
        end_if_lacked(error)
        runner_worker.print_traceback(error, also_hidden=f"{lines.OWN_FOLDER}/")
        exception = runner_worker.describe_exception(error)
        if found := COMPILE_ERROR.search(str(error)):
            exception["place"] = {"file": found[1], "line": int(found[2])}
            exception["message"] = f"{type(error).__name__}: {found[3]}"[: runner_worker.MAX_MESSAGE_LENGTH]
        return {"Raised": exception}


def end_if_lacked(error: Exception) -> None:
    """Ends the process if `error` comes of something that a GPU would have had, and the emulator lacks."""
    for link in runner_worker.exception_chain(error):
        if found := ABSENT_LIBRARY.search(str(link)):
            host.lacks(f"`lib{found[1]}` for Python's packages", place_of(error))
        if isinstance(link, AttributeError) and type(link.obj).__module__.startswith("runner_emulated"):
            host.lacks(f"`{link.name}` of PyTorch's `{type(link.obj).__name__}`", place_of(error))


def place_of(error: Exception) -> dict[str, object] | None:
    for path, line in reversed(runner_worker.lines_behind(error)):
        if name := lines.own_name(str(path)):
            return {"file": name, "line": line}
    return None


if __name__ == "__main__":
    runner_worker.serve(EmulatedWorker)
