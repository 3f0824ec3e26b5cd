"""Has PyTorch's functions take `cuda` for a device, and has a tensor say where it is.

It sees each function as the program calls it, and leaves the work to `operations`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from . import host
from .device_memory import device_address, is_on_device
from .operations import Call, tensors_in, within

Tensor = torch.Tensor
CUDA = torch.device("cuda", 0)
# These make a tensor on the host from Python's numbers, even from those that came from the device.
FROM_DATA = (torch.tensor, torch.as_tensor, torch.asarray)


def names_gpu(device: object) -> bool | None:
    """Whether `device` is the GPU or the host, unless it is neither."""
    if device is None:
        return None
    named = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if named.type == "cuda" and named.index not in (None, 0):
        raise RuntimeError("CUDA error: invalid device ordinal")
    return {"cuda": True, "cpu": False}.get(named.type)


def moved(tensor: Any, to_device: bool) -> Any:
    """`tensor` if it is on that side already, and otherwise a copy there."""
    if is_on_device(tensor) == to_device:
        return tensor
    with within(Call(wants_device=to_device)):
        return tensor.clone()


def call_function(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    device = options.get("device")
    if device is None and function in _device._device_constructors():
        device = _device.CURRENT_DEVICE
    wants_device = names_gpu(device)
    if wants_device is not None:
        options = {**options, "device": "cpu"}
    if options.get("pin_memory"):
        options = {**options, "pin_memory": False}

    if function in FROM_DATA and arguments and not isinstance(arguments[0], Tensor):
        if hasattr(arguments[0], "__cuda_array_interface__"):
            host.lacks("a way to make a PyTorch tensor of another package's array")
        wants_device = bool(wants_device) if device is None else wants_device

    call = Call(
        wants_device=wants_device,
        has_device_argument=any(map(is_on_device, tensors_in([arguments, list(options.values())]))),
        shows_allocations="empty" in getattr(function, "__name__", ""),
    )
    with within(call):
        result = function(*arguments, **options)
    if wants_device is not None and isinstance(result, Tensor):
        return moved(result, wants_device)
    return result


# What replaces a method of a tensor, wherever the tensor is.


def to(tensor: Any, *arguments: Any, **options: Any) -> Any:
    copy = options.pop("copy", False)
    like = options.get("other", arguments[0] if arguments else None)
    if isinstance(like, Tensor):
        return moved(call_function(Tensor.to, (tensor, like.dtype), {"copy": copy}), is_on_device(like))

    device, dtype, _, memory_format = torch._C._nn._parse_to(*arguments, **options)
    wants_device = names_gpu(device)
    others = {"dtype": dtype, "copy": copy, "memory_format": memory_format or torch.preserve_format}
    if wants_device is None:
        return call_function(Tensor.to, (tensor, device), others)
    return call_function(Tensor.to, (moved(tensor, wants_device), "cpu"), others)


def cuda(tensor: Any, device: object = None, non_blocking: bool = False, **options: Any) -> Any:
    return to(tensor, CUDA if device is None else device, **options)


def cpu(tensor: Any, **options: Any) -> Any:
    return to(tensor, "cpu", **options)


def gradient(tensor: Any) -> Any:
    """Autograd has not seen the copies between the devices, so a gradient may be on the wrong side."""
    if tensor.grad is not None and is_on_device(tensor.grad) != is_on_device(tensor):
        tensor.grad = moved(tensor.grad, is_on_device(tensor))
    return tensor.grad


def pinned(tensor: Any, device: object = None) -> Any:
    return tensor.clone()


ON_EITHER_SIDE: dict[Any, Callable[..., Any]] = {
    Tensor.to: to,
    Tensor.cuda: cuda,
    Tensor.cpu: cpu,
    Tensor.type_as: to,
    Tensor.grad.__get__: gradient,
    Tensor.pin_memory: pinned,
}


# What replaces a method of a tensor that is on the device.


def refuse_numpy(tensor: Any, *_arguments: object, force: bool = False, **_options: object) -> Any:
    if force:
        return moved(tensor, False).numpy(force=True)
    raise TypeError(
        "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first."
    )


def array_interface(tensor: Any) -> dict[str, object]:
    """What Numba, CuPy and PyCUDA read to take a tensor for an array of their own."""
    size = tensor.element_size()
    is_read_only = False
    return {
        "typestr": "<V2" if tensor.dtype == torch.bfloat16 else torch.empty(0, dtype=tensor.dtype).numpy().dtype.str,
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else tuple(stride * size for stride in tensor.stride()),
        "data": (device_address(tensor), is_read_only),
        "version": 2,
    }


def describe(tensor: Any, **options: Any) -> str:
    # The copy has the emulator check the values, which PyTorch then formats where they are.
    moved(tensor.detach(), False)
    with posing_as_gpu():
        return str(torch._tensor_str._str(tensor, **options))


def type_of(tensor: Any, dtype: Any = None, *arguments: Any, **options: Any) -> Any:
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.")
    return call_function(Tensor.type, (tensor, dtype, *arguments), options)


ON_THE_DEVICE: dict[Any, Callable[..., Any]] = {
    Tensor.device.__get__: lambda tensor: CUDA,
    Tensor.is_cuda.__get__: lambda tensor: True,
    Tensor.is_cpu.__get__: lambda tensor: False,
    Tensor.get_device: lambda tensor: 0,
    Tensor.data_ptr: device_address,
    Tensor.type: type_of,
    Tensor.numpy: refuse_numpy,
    Tensor.__array__: refuse_numpy,
    Tensor.tolist: lambda tensor: moved(tensor.detach(), False).tolist(),
    Tensor.record_stream: lambda tensor, stream: None,
    Tensor.__repr__: describe,
    Tensor.__format__: lambda tensor, spec: format(tensor.item(), spec) if tensor.dim() == 0 else describe(tensor),
    Tensor.__deepcopy__: lambda tensor, memo: moved(moved(tensor.detach(), False), True).requires_grad_(
        tensor.requires_grad
    ),
    Tensor.__cuda_array_interface__.__get__: array_interface,
    Tensor.__dlpack__: lambda tensor, **options: host.lacks("DLPack, for a tensor on the device"),
}


class DeviceFunctions(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: object, arguments: tuple[Any, ...] = (), options: dict[str, Any] | None = None
    ) -> Any:
        options = options or {}
        if function in ON_EITHER_SIDE:
            return ON_EITHER_SIDE[function](*arguments, **options)
        if function in ON_THE_DEVICE and is_on_device(arguments[0]):
            return ON_THE_DEVICE[function](*arguments, **options)
        if function is torch._C._nn._parse_to:
            return function(*arguments, **options)
        return call_function(function, arguments, options)


@contextmanager
def posing_as_gpu() -> Iterator[None]:
    """Has the program's code see the device, even where one of PyTorch's functions has called it."""
    if any(isinstance(mode, DeviceFunctions) for mode in torch.overrides._get_current_function_mode_stack()):
        yield
    else:
        with DeviceFunctions(), torch._C._EnableTorchFunction():
            yield
