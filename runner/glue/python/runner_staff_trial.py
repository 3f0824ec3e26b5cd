"""Imports a module of the staff's, up to its first use of a student's file.

`runner_staff_trial.py MODULE STAFF_FILE...` runs in a folder in which the student's files are empty. If the import fails
before any of them is opened, no student can be the cause. It prints one line of JSON, which is null unless it failed so.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from runner_emulated import start_emulator_if_hosted

SOURCES = Path.cwd()
STAFF_FILES = {SOURCES / name for name in sys.argv[2:]}
MAX_LOG_LENGTH = 2000


def answer(failure: dict[str, object] | None) -> NoReturn:
    # The module may have left a line unfinished, or threads running.
    print("\n" + json.dumps(failure), flush=True)
    os._exit(0)


def stop_at_students_file(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
        path = Path(os.path.abspath(arguments[0]))
        if path.is_relative_to(SOURCES) and path not in STAFF_FILES and "__pycache__" not in path.parts:
            answer(None)


def describe(error: BaseException) -> dict[str, object]:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in STAFF_FILES]
    summary = traceback.format_exception_only(type(error), error)
    log = "".join(traceback.format_list(frames) + summary).replace(f"{SOURCES}/", "")
    return {
        "message": summary[-1].strip(),
        "log": log[-MAX_LOG_LENGTH:],
        "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
    }


def main() -> None:
    start_emulator_if_hosted()
    sys.path.insert(0, str(SOURCES))
    sys.addaudithook(stop_at_students_file)
    try:
        importlib.import_module(sys.argv[1])
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever the module raises is the answer
        answer(describe(error))
    answer(None)


if __name__ == "__main__":
    main()
