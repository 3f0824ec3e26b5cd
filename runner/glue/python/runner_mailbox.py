"""The page of memory that the worker shares with its keeper's stream on the GPU. See src/gpu/mailbox.rs."""

from __future__ import annotations

import ctypes
import mmap
import os

MAILBOX_BYTES = 4096

# The offset of each flag, of which only the first byte is ever set.
READY = 0
FLUSHING = 64
DELIVERED = 128
DONE = 192

# From sys/mman.h.
MFD_CLOEXEC = 1
MFD_ALLOW_SEALING = 2


class Mailbox:
    """A mailbox that the keeper can open through /proc."""

    def __init__(self) -> None:
        # A Python that was built for an old C library has no `os.memfd_create`.
        self.descriptor: int = ctypes.PyDLL(None).memfd_create(b"mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING)
        os.ftruncate(self.descriptor, MAILBOX_BYTES)
        self.page = mmap.mmap(self.descriptor, MAILBOX_BYTES)

    def raise_flag(self, flag: int) -> None:
        self.page[flag] = 1

    def is_raised(self, flag: int) -> bool:
        return self.page[flag] != 0

    def wait_for(self, flag: int) -> None:
        """Spins, since waking a thread takes longer than many calls."""
        while not self.page[flag]:
            pass
