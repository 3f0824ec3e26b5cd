"""Runs a generator, a reference or a checker in Python. `worker/programs/protocol.rs` describes the messages.

The arguments are the source file and the function's name.
"""

from __future__ import annotations

import importlib.util
import json
import math
import os
import socket
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

READY = b"r"
CALL_FINISHED_STATUS = 86
LACKS_NUMPY_STATUS = 87

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    traceback.print_exc()
    sys.exit(LACKS_NUMPY_STATUS)

TYPE_NAMES = {"i": "int", "u": "uint", "f": "float"}


@dataclass
class Slot:
    name: str
    element: str
    shape: list[int]
    fill: list[int] | None
    is_number: bool
    is_parameter: bool
    is_complaint: bool
    result: int | None


def refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    os._exit(1)


def receive(connection: socket.socket, buffer: memoryview) -> bool:
    """Fills `buffer`, and returns false if the runner has gone."""
    while buffer:
        count = connection.recv_into(buffer)
        if count == 0:
            return False
        buffer = buffer[count:]
    return True


def read_array(connection: socket.socket, slot: Slot) -> NDArray[Any]:
    element = np.dtype(TYPE_NAMES[slot.element[0]] + slot.element[1:])
    array = np.empty(math.prod(slot.shape), element)
    if slot.fill is None:
        receive(connection, array.view(np.uint8).data)
    else:
        array[:] = np.frombuffer(bytes(slot.fill), element)
    return array


def was_written(slot: Slot, array: NDArray[Any]) -> bool:
    return slot.is_parameter and slot.fill is not None and array.tobytes() != bytes(slot.fill) * array.size


def store(value: object, slot: Slot, array: NDArray[Any]) -> None:
    """An array that is too short leaves poison behind it, which the runner reports if it counts."""
    if slot.is_complaint:
        if value is not None and not isinstance(value, str):
            refuse(f"it returned {value!r}, and must return None or what is wrong as a str")
        text = (value or "").encode(errors="replace")[: array.size]
        array[: len(text)] = np.frombuffer(text, np.uint8)
        return
    if value is None:
        refuse(f"it returned None for `{slot.name}`: return it, or take it as a parameter and write to it")

    given = np.asarray(value)
    if given.ndim == 0 and array.size > 1:
        refuse(f"it returned the number {value} for `{slot.name}`, which has the shape {slot.shape}")
    if given.size > array.size:
        refuse(f"it returned {given.size} elements for `{slot.name}`, whose shape has {array.size}")
    if given.ndim == len(slot.shape) and list(given.shape[1:]) != slot.shape[1:]:
        refuse(f"it returned the shape {list(given.shape)} for `{slot.name}`, which has {slot.shape}")
    if given.size > 0 and given.dtype.kind not in ("biuf" if array.dtype.kind == "f" else "biu"):
        refuse(f"it returned {given.dtype} for `{slot.name}`, which holds {array.dtype}")
    stored = given.ravel().astype(array.dtype)
    if was_written(slot, array) and stored.tobytes() != array[: given.size].tobytes():
        refuse(f"it wrote to `{slot.name}`, and also returned other values for it: do only one of the two")
    array[: given.size] = stored


def store_returned(returned: object, results: list[tuple[Slot, NDArray[Any]]]) -> None:
    """A function returns the results that are no parameters, or else all of them, in the spec's order."""
    in_order = sorted(results, key=lambda result: result[0].result or 0)
    needed = [(slot, array) for slot, array in in_order if not slot.is_parameter]
    if returned is None and not needed:
        return
    values = returned if isinstance(returned, tuple) else (returned,)
    targets = in_order if len(values) == len(in_order) else needed
    if len(values) != len(targets):
        names = ", ".join(slot.name for slot, _ in needed or in_order)
        refuse(f"it returned {len(values)} values, and must return these, in this order: {names}")
    for value, (slot, array) in zip(values, targets, strict=True):
        store(value, slot, array)


def call(function: Callable[..., object], connection: socket.socket, slots: list[Slot]) -> None:
    arrays = [(slot, read_array(connection, slot)) for slot in slots]
    arguments = {
        slot.name: array.item() if slot.is_number else array.reshape(slot.shape or [1])
        for slot, array in arrays
        if slot.is_parameter
    }
    results = [(slot, array) for slot, array in arrays if slot.result is not None]
    started = time.perf_counter_ns()
    returned = function(**arguments)
    nanoseconds = time.perf_counter_ns() - started
    store_returned(returned, results)
    for _, array in results:
        connection.sendall(array.view(np.uint8).data)
    connection.sendall(nanoseconds.to_bytes(8, sys.byteorder))


def load(source: Path, name: str) -> Callable[..., object]:
    sys.path[0] = str(source.parent)
    specification = importlib.util.spec_from_file_location("runner_staff_program", source)
    assert specification is not None and specification.loader is not None
    module = importlib.util.module_from_spec(specification)
    sys.modules[specification.name] = module
    specification.loader.exec_module(module)
    function: Callable[..., object] | None = getattr(module, name, None)
    if function is None:
        refuse(f"{source.name} defines no function `{name}`")
    return function


def serve(function: Callable[..., object], connection: socket.socket) -> None:
    length = bytearray(8)
    while receive(connection, memoryview(length)):
        header = bytearray(int.from_bytes(length, sys.byteorder))
        receive(connection, memoryview(header))
        with warnings.catch_warnings():
            # NumPy's own threads make Python warn, and NumPy starts them again after a fork.
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            call(function, connection, [Slot(**fields) for fields in json.loads(header)])
            os._exit(CALL_FINISHED_STATUS)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != CALL_FINISHED_STATUS:
            os._exit(status if status >= 0 else 128 - status)


def main() -> None:
    connection = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    source = Path(sys.argv[1]).resolve()
    try:
        function = load(source, sys.argv[2])
        connection.sendall(READY)
        serve(function, connection)
    except Exception as error:  # noqa: BLE001
        # Only the staff's own frames, and those below them, say anything.
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith(str(source.parent)):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        os._exit(1)


if __name__ == "__main__":
    main()
