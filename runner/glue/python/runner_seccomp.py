"""Applies a seccomp filter that the runner has compiled. See src/sandbox/late_filter.rs."""

from __future__ import annotations

import ctypes
import os
import struct
from typing import TypedDict

# From linux/seccomp.h.
SECCOMP_SET_MODE_FILTER = 1
SECCOMP_FILTER_FLAG_TSYNC = 1


class LateFilter(TypedDict):
    call: int
    instructions: list[list[int]]


class Program(ctypes.Structure):
    """`struct sock_fprog`."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def apply_to_all_threads(late_filter: LateFilter) -> None:
    """Raises `OSError` if the kernel refuses."""
    instructions = late_filter["instructions"]
    program = Program(len(instructions), b"".join(struct.pack("HBBI", *fields) for fields in instructions))
    arguments = map(ctypes.c_long, (late_filter["call"], SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC))
    if ctypes.PyDLL(None, use_errno=True).syscall(*arguments, ctypes.byref(program)) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
