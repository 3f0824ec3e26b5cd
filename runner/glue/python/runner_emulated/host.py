"""The runner's binary, in which this interpreter runs. src/worker/child/python_host/ is the other side."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

GLUE = Path(__file__).parent.parent
DRIVER_PATH = GLUE / "driver" / "libcuda.so.1"

# It takes a `HostRequest` as JSON, and its answer lasts until the thread's next request.
_answer = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(int(os.environ["RUNNER_PYTHON_HOST"]))

# The emulator's driver, which has the runtime's functions too.
cuda = ctypes.CDLL(str(DRIVER_PATH))

# The `EmulatorSettings`, once the emulator has started.
settings: dict[str, Any] = {}


def ask(request: str, **fields: object) -> Any:
    """Sends the `HostRequest` of this name, and returns the answer."""
    answer = json.loads(_answer(json.dumps({request: fields}).encode()))
    if "Err" in answer:
        raise RuntimeError(answer["Err"])
    return answer["Ok"]


def lacks(description: str, place: object = None) -> NoReturn:
    """Ends the process with the finding "the emulator lacks" and `description`, by default at the current line."""
    ask("lack", description=description, place=place)
    raise AssertionError("the emulator ends the process")


def module_image(ptx_files: Iterable[str], machine_code: bytes, architecture: int) -> bytes:
    """What a package is to hand to the driver in place of `machine_code`. src/emulator/module_image.rs reads it."""
    ptx = "\n// runner module continues\n".join(ptx_files)
    return f"// runner module {architecture} {len(machine_code)}\n{ptx}\0".encode() + machine_code
