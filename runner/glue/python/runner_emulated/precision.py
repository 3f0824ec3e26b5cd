"""Makes an operation on the CPU take the types, and have the precision, that it has on a GPU."""

from __future__ import annotations

from typing import Any

import torch

from . import host

# The last two arguments of each are the factors.
MATRIX_MULTIPLICATIONS = {"mm", "addmm", "bmm", "baddbmm"}
# On a GPU these sum in float32 whatever their type is. On the CPU they may not, or are very slow if it is narrow.
LONG_SUMS = {
    *MATRIX_MULTIPLICATIONS,
    *("mv", "addmv", "dot", "embedding_dense_backward", "convolution", "convolution_backward"),
    *("native_layer_norm", "native_layer_norm_backward"),
}
NARROW_TYPES = (torch.float16, torch.bfloat16)
# TF32 keeps all of a float's bits but these.
BITS_BELOW_TF32 = 13


def as_on_gpu(operator: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Runs an operation whose tensors are on the device."""
    name = operator.overloadpacket.__name__
    if name in MATRIX_MULTIPLICATIONS and operator._overloadname in ("default", "out"):
        arguments = with_factors_as_on_gpu(arguments)
    try:
        if is_narrow_long_sum(operator, arguments):
            return in_float32(operator, arguments, options)
        return operator(*arguments, **options)
    except NotImplementedError as error:
        reason = str(error).partition("\n")[0][:200]
    host.lacks(f"a way to run this `{name}`, which PyTorch may have only for a GPU ({reason})")


def with_factors_as_on_gpu(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    *addend, left, right = arguments
    if left.dtype != right.dtype or left.layout != torch.strided or right.layout != torch.strided:
        return arguments
    if not left.dtype.is_floating_point and not left.dtype.is_complex:
        type_name = left.type().removeprefix("torch.").removesuffix("Tensor")
        raise NotImplementedError(f"\"addmm_cuda\" not implemented for '{type_name}'")
    if left.dtype == torch.float32 and allows_tf32():
        return *addend, rounded_to_tf32(left), rounded_to_tf32(right)
    return arguments


def is_narrow_long_sum(operator: Any, arguments: tuple[Any, ...]) -> bool:
    name = operator.overloadpacket.__name__
    if name not in LONG_SUMS or operator._overloadname not in ("default", "out"):
        return False
    # Types that differ are an error, which PyTorch is left to raise. A backward pass is given statistics.
    types = {argument.dtype for argument in arguments if isinstance(argument, torch.Tensor)}
    return arguments[0].dtype in NARROW_TYPES and (len(types) == 1 or name.endswith("backward"))


def in_float32(operator: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    narrow = arguments[0].dtype
    widened = [it.float() if isinstance(it, torch.Tensor) and it.dtype == narrow else it for it in arguments]
    others = {name: value for name, value in options.items() if name != "out"}
    results = operator.overloadpacket.default(*widened, **others)

    def narrowed(result: Any) -> Any:
        return result.to(narrow) if result is not None and result.dtype == torch.float32 else result

    if "out" in options:
        return options["out"].resize_(results.shape).copy_(results)
    # On a GPU, the statistics after its result stay in float32.
    if operator.overloadpacket.__name__ == "native_layer_norm":
        return narrowed(results[0]), *results[1:]
    return tuple(map(narrowed, results)) if isinstance(results, tuple) else narrowed(results)


def allows_tf32() -> bool:
    settings = torch.backends.cuda.matmul
    # Once the newer setting has been used, the older one refuses to be read.
    if hasattr(settings, "fp32_precision"):
        return bool(settings.fp32_precision == "tf32")
    return bool(settings.allow_tf32)


def rounded_to_tf32(matrix: Any) -> Any:
    bits = matrix.view(torch.int32) + (1 << (BITS_BELOW_TF32 - 1))
    rounded = (bits >> BITS_BELOW_TF32 << BITS_BELOW_TF32).view(torch.float32)
    return torch.where(matrix.isnan(), matrix, rounded)
