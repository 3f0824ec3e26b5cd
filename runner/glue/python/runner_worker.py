"""The process in which a Python submission runs.

It speaks the protocol of src/worker/protocol.rs, and src/worker/conformance/ holds the two together. The runner starts
it in the folder of the submission's sources, with a socket as its standard input. Its arguments name the files there
that are the staff's.
"""

from __future__ import annotations

import ctypes
import faulthandler
import importlib.util
import inspect
import json
import os
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from runner_arrays import (
    ArrayLocation,
    DeviceTensors,
    HostArrays,
    Parameter,
    WrongResultTypeError,
    room_for_scalar,
    split_results,
)
from runner_driver import Driver, DriverError, Span, StagedMemory, Stopwatch
from runner_mailbox import DONE, Mailbox
from runner_renames import allow_moves_between_folders
from runner_sampler import DeviceSampler, HostSampler
from runner_seccomp import LateFilter, apply_to_all_threads

# A variant of `Reply` in the protocol: its name, or its name with its fields.
Reply = str | dict[str, object]

GLUE = Path(__file__).parent
SOURCES = Path.cwd()
STAFF_FILES = {SOURCES / name for name in sys.argv[1:]}
GIB = 2**30

# The runner reads no reply beyond a certain size, so whatever the submission can make long is cut.
MAX_MESSAGE_LENGTH = 500
MAX_MODULES = 200


class SourceLine(NamedTuple):
    path: Path
    line: int


def exception_chain(error: BaseException) -> list[BaseException]:
    """The exceptions that led to `error`, earliest first, and then `error` itself."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link and link not in chain:
        chain.insert(0, link)
        link = link.__cause__ or link.__context__
    return chain


def print_traceback(error: BaseException, also_hidden: str = "") -> None:
    """Prints the traceback as the student would see it: without the runner's frames, and with short paths."""
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if not frame.filename.startswith((str(GLUE), "<frozen"))]
    text = "".join(described.format())
    sys.stderr.write(text.replace(f"{SOURCES}/", "").replace(also_hidden, ""))


def lines_behind(error: Exception) -> list[SourceLine]:
    """The lines that `error` and its causes passed through. The last is the innermost line of `error` itself."""
    lines = [
        SourceLine(Path(frame.f_code.co_filename), line)
        for link in exception_chain(error)
        for frame, line in traceback.walk_tb(link.__traceback__)
    ]
    if isinstance(error, SyntaxError):
        lines.append(SourceLine(Path(error.filename or ""), error.lineno or 1))
    return lines


def innermost_own_line(lines: list[SourceLine]) -> dict[str, object] | None:
    """The last of `lines` that is in one of the submission's files, as a `PythonLine` of the protocol."""
    for path, line in reversed(lines):
        if path.is_relative_to(SOURCES) and path not in STAFF_FILES:
            return {"file": str(path.relative_to(SOURCES)), "line": line}
    return None


def modules_behind(error: Exception) -> list[str]:
    """The modules that `error` and its causes passed through, or could not import."""
    modules: set[str] = set()
    for link in exception_chain(error):
        for frame, _ in traceback.walk_tb(link.__traceback__):
            modules.add(str(frame.f_globals.get("__name__")))
        if isinstance(link, ImportError) and link.name:
            modules.add(link.name)
    return sorted(modules)[:MAX_MODULES]


def summarise(error: Exception) -> str:
    """The exception's type and the first line of its text, in valid Unicode."""
    summary = type(error).__name__
    first_line = str(error).strip().partition("\n")[0][:MAX_MESSAGE_LENGTH]
    if first_line:
        summary += f": {first_line}"
    return summary.encode(errors="replace").decode()


def describe_exception(error: Exception) -> dict[str, object]:
    """The `PythonException` for one that left the submission."""
    lines = lines_behind(error)
    return {
        "message": summarise(error),
        "place": innermost_own_line(lines),
        "modules": modules_behind(error),
        "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
        "invalid_source": isinstance(error, SyntaxError) and lines[-1].path.is_relative_to(SOURCES),
    }


def device_failed(error: DriverError) -> Reply:
    """The reply for an error from the NVIDIA driver."""
    return {"DeviceFailed": {"code": error.code, "text": str(error)}}


def exit_now(status: object) -> NoReturn:
    """Ends the process as `sys.exit(status)` would, but without waiting for the submission's threads."""
    if status is None:
        os._exit(0)
    if isinstance(status, int):
        os._exit(status)
    print(status, file=sys.stderr)
    os._exit(1)


def unloaded_module(path: str) -> ModuleType:
    """Registers the submission's file as a module that is yet to be executed, and lets it import its neighbours."""
    sys.path.insert(0, str(SOURCES))
    sys.argv = [path]
    spec = importlib.util.spec_from_file_location(Path(path).stem, SOURCES / path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    return module


def check_parameters(function: Callable[..., object], name: str, count: int) -> Reply:
    """Says whether `function`, which the task calls `name`, accepts `count` positional arguments."""
    try:
        try:
            inspect.signature(function).bind(*range(count))
        except TypeError as error:
            reason = f"`{name}` has other parameters: {error}"
            found = f"def {name}{inspect.signature(function)}"[:MAX_MESSAGE_LENGTH]
            return {"MissingFunction": {"reason": reason, "found": found}}
    except ValueError:
        # An extension's function may have no signature to read. The call will tell.
        pass
    return "Done"


class PreparedArgument(NamedTuple):
    # Gives the argument, once the runner has written it.
    read: Callable[[], object]
    # Where the runner should write it, or 0 for an array on the device.
    address: int


class Worker:
    """Answers the runner. Each request is the method of the same name, which takes the request's fields."""

    # Each of these is set by the request that the runner sends before it needs it.
    driver: Driver
    arena: StagedMemory
    arrays: HostArrays | DeviceTensors
    mailbox: Mailbox
    watcher: ctypes.CDLL
    function: Callable[..., object]
    sampler: HostSampler | DeviceSampler

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        # Tells the watcher that a call begins or ends. With no watcher, `bool` is the cheapest way to do nothing.
        self.mark_call: Callable[[bool], object] = bool
        self.is_profiled = False

        # There is a stopwatch only if the arrays are on the device.
        self.stopwatch: Stopwatch | None = None
        self.arena_address = 0
        # The device address of each array that has an allocation of its own, by its offset in the arena.
        self.separate_addresses: dict[int, int] = {}

        # The call that was prepared last.
        self.argument_readers: list[Callable[[], object]] = []
        self.returned: list[Parameter] = []

    def answer(self, request: dict[str, dict[str, Any]]) -> Reply:
        """Carries out one request, and turns whatever goes wrong into a reply."""
        name, fields = request.popitem()
        if name == "run_main":
            return self.run_main(**fields)
        try:
            reply: Reply = getattr(self, name)(**fields)
        except SystemExit as error:
            exit_now(error.code)
        except DriverError as error:
            return device_failed(error)
        except WrongResultTypeError as error:
            return {"WrongResultType": str(error)[:MAX_MESSAGE_LENGTH]}
        except Exception as error:  # noqa: BLE001 - whatever the submission raises is its finding
            return self._report_exception(error)
        return reply

    def claim_gpu(self, needed_bytes: int) -> Reply:
        self.driver = Driver()
        free_bytes = self.driver.free_bytes()
        if free_bytes < needed_bytes:
            return {
                "Unable": f"it has {free_bytes / GIB:.1f} GiB free, and the task needs {needed_bytes / GIB:.1f} GiB"
            }
        return "Done"

    def allocate_arena(self, bytes: int) -> Reply:
        self._time_on_device()
        self.arena = StagedMemory(self.driver, bytes)
        self.arena_address = self.arena.device_address
        # A Python worker is never a keeper, so it shares nothing.
        allocated = {"address": self.arena_address, "staging": self.arena.staging_address, "handle": None}
        return {"ArenaAllocated": allocated}

    def open_arena(self, handle: list[int]) -> Reply:
        self._time_on_device()
        self.arena_address = self.driver.open_shared(handle)
        return {"ArenaOpened": {"address": self.arena_address}}

    def separate_arrays(self, spans: list[Span]) -> Reply:
        addresses = [self.arena.separate(span) for span in spans]
        self.separate_addresses.update(self.arena.separate_addresses)
        return {"ArraysSeparated": {"addresses": addresses}}

    def create_mailbox(self) -> Reply:
        self.mailbox = Mailbox()
        return {"MailboxCreated": {"descriptor": self.mailbox.descriptor}}

    def rehearse(self) -> Reply:
        """Takes a handover just as a call does."""
        assert self.stopwatch and isinstance(self.arrays, DeviceTensors)
        self.stopwatch.start_after_delivery(self.mailbox, self.arrays.warm_up)
        self.arrays.warm_up()
        self.stopwatch.wait()
        self.mailbox.raise_flag(DONE)
        return {"Rehearsed": self.stopwatch.read()}

    def upload(self, spans: list[Span]) -> Reply:
        self.arena.upload(spans)
        return "Done"

    def download(self, spans: list[Span]) -> Reply:
        self.arena.download(spans)
        return "Done"

    def watch(self, watcher: dict[str, str], submission: str) -> Reply:
        self.watcher = ctypes.CDLL(watcher["library"])
        self.watcher.runner_watch.restype = ctypes.c_char_p
        # A Python file has no return addresses to report, so the watcher is not told of it.
        no_library = b""
        refusal = self.watcher.runner_watch(os.fsencode(watcher["cupti"]), no_library, self.connection.fileno())
        if refusal:
            return {"Unable": os.fsdecode(refusal)}
        self.mark_call = self.watcher.runner_watch_call
        return "Done"

    def unwatch(self) -> Reply:
        self.mark_call = bool
        self.watcher.runner_unwatch()
        return "Done"

    def import_arrays(self) -> Reply:
        try:
            self.arrays = self._make_arrays()
        except (ImportError, OSError, RuntimeError, AssertionError) as error:
            package = "PyTorch" if self._arrays_are_on_device() else "NumPy"
            return {"Unable": f"{sys.executable} cannot use {package}: {error}"}
        return "Done"

    def confine(self, filter: LateFilter) -> Reply:
        try:
            apply_to_all_threads(filter)
        except OSError as error:
            return {"Unable": str(error)}
        return "Done"

    def load(self, path: str, function: str, parameters: int) -> Reply:
        module = unloaded_module(path)
        assert module.__spec__ and module.__spec__.loader
        module.__spec__.loader.exec_module(module)

        found = getattr(module, function, None)
        if not callable(found):
            reason = f"importing the file does not define `{function}`"
            return {"MissingFunction": {"reason": reason, "found": None}}
        self.function = found
        return check_parameters(found, function, parameters)

    def prepare(
        self, variant: int, number: int, arguments: list[Parameter], returned: list[Parameter], geometry: object
    ) -> Reply:
        """Python has no templates or bare kernels, so `variant` and `geometry` mean nothing."""
        if self.stopwatch:
            self.driver.reset_persisting_l2()
        prepared = [self._prepare_argument(position, parameter) for position, parameter in enumerate(arguments)]
        self.argument_readers = [argument.read for argument in prepared]
        self.returned = returned
        return {"Prepared": {"addresses": [argument.address for argument in prepared]}}

    def call(self, token: int, is_handed_over: bool) -> Reply:
        """Makes the prepared call. The runner's clock runs for all of this."""
        arguments = [read() for read in self.argument_readers]
        if self.stopwatch and isinstance(self.arrays, DeviceTensors):
            if is_handed_over:
                self.stopwatch.start_after_delivery(self.mailbox, self.arrays.warm_up)
            else:
                self.arrays.warm_up()
                self.stopwatch.start()

        if self.is_profiled:
            self.driver.call_in_each_context("cuProfilerStart")
        result = self._run(arguments)
        if self.is_profiled:
            self.driver.call_in_each_context("cuProfilerStop")

        seconds = None
        if self.stopwatch:
            self.stopwatch.wait()
            if is_handed_over and not self.returned:
                self.mailbox.raise_flag(DONE)
            seconds = self.stopwatch.read()

        arrays = self._locate_results(result)
        # What the function returned is in the arena only now.
        if is_handed_over:
            self.mailbox.raise_flag(DONE)
        return {"Returned": {"token": token, "arrays": arrays, "device_seconds": seconds}}

    def begin_sampling(self, restored: list[Span]) -> Reply:
        if self.stopwatch:
            self.sampler = DeviceSampler(self.driver, restored)
        else:
            self.sampler = HostSampler(restored)
        return "Done"

    def sample(self, count: int) -> Reply:
        arguments = [read() for read in self.argument_readers]
        return {"Sampled": [self.sampler.time(lambda: self._run(arguments)) for _ in range(count)]}

    def profile(self) -> Reply:
        self.is_profiled = True
        return "Done"

    def run_main(self, path: str, arguments: list[dict[str, list[int]]], streams: list[int], is_on_gpu: bool) -> Reply:
        """Runs a file as `python` would. The process then ends as it does at the end of any script."""
        for standard, stream in enumerate(streams):
            os.dup2(stream, standard)
            os.close(stream)
        sys.argv = [os.fsdecode(bytes(argument["Unix"])) for argument in arguments]
        sys.path.insert(0, os.path.dirname(path))
        sys.excepthook = lambda _type, error, _traceback: print_traceback(error)

        main = ModuleType("__main__")
        main.__file__ = path
        sys.modules["__main__"] = main
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))  # noqa: S102
        sys.exit()

    def _arrays_are_on_device(self) -> bool:
        return self.stopwatch is not None

    def _make_arrays(self) -> HostArrays | DeviceTensors:
        return DeviceTensors(self.arena_address, self.separate_addresses) if self.stopwatch else HostArrays()

    def _locate_results(self, result: object) -> list[ArrayLocation]:
        values = split_results(result, self.returned)
        return [self.arrays.result(value, parameter) for value, parameter in zip(values, self.returned, strict=True)]

    def _time_on_device(self) -> None:
        self.driver.call("cuCtxSetCurrent", self.driver.context)
        self.stopwatch = Stopwatch(self.driver)

    def _prepare_argument(self, position: int, parameter: Parameter) -> PreparedArgument:
        if parameter["by_value"]:
            scalar = room_for_scalar(parameter["element"])
            return PreparedArgument(lambda: scalar.value, ctypes.addressof(scalar))
        array, address = self.arrays.argument(position, parameter)
        return PreparedArgument(lambda: array, address)

    def _run(self, arguments: list[object]) -> object:
        self.mark_call(True)
        result = self.function(*arguments)
        if not self.stopwatch:
            # Stopping the process does not stop the device, so work left there must stay on the clock.
            self.driver.synchronize()
        self.mark_call(False)
        return result

    def _report_exception(self, error: Exception) -> Reply:
        print_traceback(error)
        reply: Reply = {"Raised": describe_exception(error)}
        # A kernel's fault surfaces as whatever the next call raises, so an error on the device is the better answer.
        try:
            self.driver.synchronize()
        except DriverError as device_error:
            return device_failed(device_error)
        return reply


def serve(worker_class: type[Worker] = Worker) -> None:
    """Answers the runner until it closes the socket."""
    # The submission gets an empty standard input.
    connection = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # On a crash this prints the Python stack, from which the runner takes the line.
    faulthandler.enable()
    allow_moves_between_folders()

    def send(reply: Reply) -> None:
        connection.sendall(json.dumps(reply).encode() + b"\n")

    worker = worker_class(connection)
    probe = ctypes.c_char()
    send({"Started": {"probe": ctypes.addressof(probe), "pid": os.getpid()}})
    for line in connection.makefile("rb"):
        send(worker.answer(json.loads(line)))


if __name__ == "__main__":
    serve()
