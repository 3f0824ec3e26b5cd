"""Runs PyTorch's own operations on the CPU as work of the emulated device's.

It sees each operation after PyTorch has broken it into those that a backend carries out.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import host, streams
from .device_memory import is_on_device, put_on_device, span_of
from .precision import as_on_gpu

COPIES = {"copy_", "clone", "_to_copy", "_local_scalar_dense"}
BLAS_CALLS = {"mm", "addmm", "bmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "vdot", "_int_mm", "_scaled_mm"}
WORDS_OF_LIBRARIES = ("linalg", "convolution", "attention", "cholesky", "solve", "sparse", "rnn", "lstm", "cdist")
ALLOCATIONS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
# These write all of their first argument, and read none of it.
OVERWRITES = {"copy_", "fill_", "zero_", "normal_", "uniform_", "random_", "bernoulli_", "exponential_"}
# These use only some elements of their first argument.
WORDS_OF_SELECTIONS = ("index", "scatter", "gather", "masked", "put", "take", "embedding")
# These are views, although their schemas do not say so.
UNDECLARED_VIEWS = {"_unsafe_view", "_reshape_alias", "is_same_size", "record_stream"}

MIXED_DEVICES = "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
MISPLACED_INDICES = "indices should be either on cpu or on the same device as the indexed tensor (cpu)"


class Call(NamedTuple):
    """The function that the program has called, of which an operation is a part."""

    # Whether the program has asked for the device or for the host, if it has named either.
    wants_device: bool | None = None
    # An argument is on the device, and so is what PyTorch makes from nothing on the way.
    has_device_argument: bool = False
    # What is allocated goes to the program as it is. Elsewhere PyTorch may fill it unseen.
    shows_allocations: bool = False
    # Autograd moves gradients between the devices by itself, which cannot be seen here.
    may_mix_devices: bool = False


class ThreadState(threading.local):
    call: Call | None = None


class Defaults:
    # What holds for an operation that comes from no function of PyTorch's, as one of an extension does.
    call = Call()


state = ThreadState()


@contextmanager
def within(call: Call | None) -> Iterator[None]:
    outer = state.call
    state.call = call
    try:
        yield
    finally:
        state.call = outer


def tensors_in(value: object) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


class Operand(NamedTuple):
    tensor: Any
    # The position of its parameter.
    position: int
    is_read: bool
    is_written: bool


class Operation:
    """One operation with its arguments."""

    def __init__(self, operator: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.operator = operator
        self.name: str = operator.overloadpacket.__name__
        self.arguments = arguments
        self.options = options
        self.call = state.call or Defaults.call
        self.operands = list(self._operands())

    def run(self) -> Any:
        has_device_operand = any(is_on_device(operand.tensor) for operand in self.operands)
        gives_device = self.call.wants_device
        if gives_device is None:
            is_new = not self.operands or self.name == "lift_fresh"
            gives_device = self.call.has_device_argument if is_new else has_device_operand
        if not has_device_operand and not gives_device:
            return self.operator(*self.arguments, **self.options)

        # Such a tensor may lie over a NumPy array, which stays the host's.
        if self.name == "lift_fresh":
            return Operation(torch.ops.aten.clone.default, self.arguments, {})._run_on_device(gives_device=True)
        if self.operator.is_view or self.name in UNDECLARED_VIEWS:
            return self.operator(*self.arguments, **self.options)
        return self._run_on_device(gives_device)

    def _run_on_device(self, gives_device: bool) -> Any:
        only_reshapes = torch.Tag.inplace_view in self.operator.tags
        is_skipped = False
        if self.name not in ALLOCATIONS and not only_reshapes:
            self._require_one_device()
            is_skipped = self._announce(gives_device) == "skip"

        written = [operand.tensor for operand in self.operands if operand.is_written]
        if is_skipped and len(written) == 1 and written[0].numel() > 0 and len(self.operator._schema.returns) == 1:
            return written[0]
        result = as_on_gpu(self.operator, self.arguments, self.options)

        # An operation may have resized what it writes.
        for tensor in filter(is_on_device, written):
            put_on_device(tensor)
        if gives_device and not written:
            self._adopt(tensors_in(result), is_skipped)
        return result

    def _adopt(self, results: list[Any], is_skipped: bool) -> None:
        is_unwritten = self.name in ALLOCATIONS and self.call.shows_allocations
        for tensor in results:
            if is_unwritten or is_skipped:
                tensor.untyped_storage().fill_(0)
            put_on_device(tensor, is_written=not is_unwritten)
        # Other streams must wait for these results too.
        if streams.current().cuda_stream and not is_unwritten:
            self._tell("copy", reads=[], writes=[span_of(tensor, True) for tensor in results], is_awaited=False)

    def _operands(self) -> Iterator[Operand]:
        takes_only_the_shape = self.name.endswith("_like") or self.name.startswith("new_")
        for position, parameter in enumerate(self.operator._schema.arguments):
            is_positional = position < len(self.arguments)
            value = self.arguments[position] if is_positional else self.options.get(parameter.name)
            is_written = bool(parameter.alias_info and parameter.alias_info.is_write)
            is_overwritten = is_written and (parameter.is_out or self.name in OVERWRITES)
            for tensor in tensors_in(value):
                yield Operand(tensor, position, not is_overwritten and not takes_only_the_shape, is_written)

    def _require_one_device(self) -> None:
        if self.name in COPIES or self.call.may_mix_devices:
            return
        on_host = [operand for operand in self.operands if not is_on_device(operand.tensor)]
        if len(on_host) == len(self.operands):
            return
        is_indexing = self.name in ("index", "index_put_", "_index_put_impl_")
        for operand in on_host:
            if is_indexing and operand.position == 0:
                raise RuntimeError(MISPLACED_INDICES)
            is_number = operand.tensor.dim() == 0 and not operand.is_written
            if not is_number and not is_indexing:
                raise RuntimeError(MIXED_DEVICES)

    def _announce(self, gives_device: bool) -> str:
        """Tells the emulator of this operation, and returns its `OperationFate`."""
        selects = any(word in self.name for word in WORDS_OF_SELECTIONS)
        reads, writes = [], []
        for operand in self.operands:
            span = span_of(operand.tensor, uses_every_element=not selects or operand.position > 0)
            if operand.is_read:
                reads.append(span)
            if operand.is_written:
                writes.append(span)

        crosses = self.name in COPIES and (
            self.name == "_local_scalar_dense"
            or any(is_on_device(operand.tensor) != gives_device for operand in self.operands)
        )
        has_dynamic_result = any(tag in self.operator.tags for tag in dynamic_tags())
        return self._tell(self._gpu_work(crosses), reads, writes, is_awaited=crosses or has_dynamic_result)

    def _tell(self, work: str, reads: list[Any], writes: list[Any], is_awaited: bool) -> str:
        fate: str = host.ask(
            "begin_operation",
            name=f"PyTorch's `{self.name}`",
            work=work,
            stream=streams.current().cuda_stream,
            reads=[span for span in reads if span],
            writes=[span for span in writes if span],
            is_awaited=is_awaited,
        )
        return fate

    def _gpu_work(self, crosses: bool) -> str:
        """The `GpuWork` that this would be."""
        tensors = [operand.tensor for operand in self.operands]
        if self.name in COPIES:
            types = {tensor.dtype for tensor in tensors} | {self.options.get("dtype") or tensors[0].dtype}
            is_plain = len(types) == 1 and all(tensor.is_contiguous() for tensor in tensors)
            return "copy" if crosses or is_plain else "kernel"
        if any(tensor.layout != torch.strided for tensor in tensors):
            return "some_library"
        if self.name.rstrip("_") in BLAS_CALLS:
            return "blas"
        if self.name.startswith("_fft_"):
            return "fft"
        is_of_library = any(word in self.name for word in WORDS_OF_LIBRARIES) and "norm" not in self.name
        return "some_library" if is_of_library else "kernel"


@functools.cache
def dynamic_tags() -> tuple[Any, ...]:
    """The tags of the operations whose result the host must have before it can go on."""
    return torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output


def has_kernel(operator: Any, key: Any) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key))


class DeviceOperations(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or else the first operation would import the compiler, which takes seconds."""
        return False

    def __torch_dispatch__(
        self, operator: Any, types: object, arguments: tuple[Any, ...] = (), options: dict[str, Any] | None = None
    ) -> Any:
        options = options or {}
        keys = torch._C.DispatchKey
        if operator.namespace != "aten":
            return self._run_custom(operator, arguments, options)
        # It is autograd that breaks operations up, and in this mode they pass it by.
        if torch.is_inference_mode_enabled() and has_kernel(operator, keys.CompositeImplicitAutograd):
            with self:
                return operator._op_dk(keys.CompositeImplicitAutograd, *arguments, **options)
        with torch._C.DisableTorchFunction():
            return Operation(operator, arguments, options).run()

    def _run_custom(self, operator: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """An operator of the program's own is code like any other, and may launch kernels."""
        from .placement import posing_as_gpu

        keys = torch._C.DispatchKey
        if not any(map(is_on_device, tensors_in([arguments, list(options.values())]))):
            return operator(*arguments, **options)
        key = keys.CUDA if has_kernel(operator, keys.CUDA) else keys.CPU
        kernel = torch.library.get_kernel(operator, key)
        with self, posing_as_gpu(), within(None):
            return kernel.call_boxed(torch._C.DispatchKeySet(key), *arguments, **options)
