"""Lets a file move between folders in the sandbox.

Before Linux 5.19, Landlock refuses every such move with EXDEV. Triton's cache makes one for each file that it keeps.
"""

import errno
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any


def with_copying(rename: Callable[..., None]) -> Callable[..., None]:
    """Wraps `os.rename` or `os.replace`, so that it copies a plain file that it is not allowed to move."""

    # The parameters have the names of the original's, since callers may pass them by keyword.
    def move(src: Any, dst: Any, **dir_fds: int | None) -> None:
        try:
            rename(src, dst, **dir_fds)
        except OSError as error:
            if error.errno != errno.EXDEV or dir_fds or not os.path.isfile(src):
                raise
            # The copy is renamed within its folder, so the file still appears whole or not at all.
            temporary = Path(os.fsdecode(dst)).with_name(f".{uuid.uuid4()}")
            shutil.copyfile(src, temporary)
            rename(temporary, dst)
            os.unlink(src)

    return move


def allow_moves_between_folders() -> None:
    """Replaces the functions of `os` that move files, for all of this process."""
    os.rename = with_copying(os.rename)
    os.replace = with_copying(os.replace)
