"""Each thread sees one piece after another to the GPU and back, through pinned memory and on a stream of its own.

NumPy and CuPy let go of the interpreter's lock while they copy or wait, so the threads do run at once.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cupy as cp
import cupyx
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Launch = Callable[[cp.ndarray, int, cp.cuda.Stream], None]

KERNEL = cp.RawKernel(Path(__file__).with_name("layernorm.cu").read_text(), "layernorm")
KERNEL.compile()  # Or each thread would, at its first launch.
BLOCK = 512
HUGE_PAGE_BYTES = 2 << 20
HUGE_PAGE = HUGE_PAGE_BYTES // 4
# With smaller pieces, the threads queue for the interpreter's lock. Larger ones leave the processor's caches.
PIECE = 2 * HUGE_PAGE
# These are enough to fill the bus.
MAX_THREADS = 16


class Lane:
    """What one thread needs. All of it is slow to make, so it is kept from call to call."""

    def __init__(self) -> None:
        self.stream = cp.cuda.Stream(non_blocking=True)
        self.allocate(PIECE)

    def allocate(self, size: int) -> None:
        self.pinned, self.device = cupyx.empty_pinned(size, np.float32), cp.empty(size, np.float32)

    def transform(self, pieces: Iterable[tuple[Floats, Floats]], launch: Launch) -> None:
        for source, result in pieces:
            if source.size > self.pinned.size:
                self.allocate(source.size)
            staged, address = self.pinned[: source.size], self.pinned.ctypes.data
            staged[:] = source
            self.device.data.copy_from_host_async(address, source.nbytes, self.stream)
            launch(self.device, source.size, self.stream)
            self.device.data.copy_to_host_async(address, source.nbytes, self.stream)
            self.stream.synchronize()
            result[:] = staged  # Its pages are faulted in here, so the threads share that too.


LANES = [Lane() for _ in range(min(len(os.sched_getaffinity(0)), MAX_THREADS))]
THREADS = ThreadPoolExecutor(len(LANES))


def empty_on_page_boundary(size: int) -> Floats:
    """NumPy asks for huge pages by itself. Were one to lie in two pieces, two threads could each fault it in."""
    room = np.empty(size + HUGE_PAGE, np.float32)
    skipped = -room.ctypes.data % HUGE_PAGE_BYTES // room.itemsize
    return room[skipped : skipped + size]


def layernorm_pycuda(input: Floats, gamma: Floats, beta: Floats, row_size: int, eps: float = 1e-5) -> Floats:
    if input.size == 0:
        return np.empty(0, np.float32)
    # A kernel gets the bytes of whatever it is passed, so each number is given its C type.
    parameters = cp.asarray(gamma, np.float32), cp.asarray(beta, np.float32), np.int32(row_size), np.float32(eps)
    cp.cuda.get_current_stream().synchronize()  # The lanes' streams do not wait for those two copies.

    def launch(matrix: cp.ndarray, size: int, stream: cp.cuda.Stream) -> None:
        KERNEL((size // row_size,), (BLOCK,), (matrix, *parameters), stream=stream)

    output = empty_on_page_boundary(input.size) if input.size > PIECE else np.empty(input.size, np.float32)
    step = max(PIECE // row_size, 1) * row_size
    # The lanes share one iterator, so whichever is free takes the next piece.
    pieces = iter([(input[at : at + step], output[at : at + step]) for at in range(0, input.size, step)])
    for work in [THREADS.submit(lane.transform, pieces, launch) for lane in LANES]:
        work.result()
    return output
