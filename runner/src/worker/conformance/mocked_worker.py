"""Runs the Python worker with mocks of the driver, the watcher, NumPy and PyTorch."""

import ctypes
import sys
from collections.abc import Callable
from unittest import mock

import runner_worker


class MockLibrary:
    """A shared library whose every function does nothing, and succeeds."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __getattr__(self, name: str) -> Callable[..., int]:
        return lambda *arguments: 0


def mock_numpy() -> mock.MagicMock:
    """Arguments are at address 1000, and a result has 3 elements at address 2000."""
    numpy = mock.MagicMock()
    numpy.empty.return_value.ctypes.data = 1000
    numpy.asarray.return_value.dtype.kind = "f"
    numpy.asarray.return_value.size = 3
    numpy.require.return_value.ctypes.data = 2000
    return numpy


if __name__ == "__main__":
    sys.modules["numpy"] = mock_numpy()
    sys.modules["torch"] = mock.MagicMock()
    with mock.patch.object(ctypes, "CDLL", MockLibrary):
        runner_worker.serve()
